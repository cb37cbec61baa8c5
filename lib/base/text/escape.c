#include "base/text/escape.h"

#include <string.h>
#include <wchar.h>

#define REPLACEMENT "\uFFFD"

/* What one character of raw text turns into. */
struct glyph {
	const char *bytes;
	size_t length;
	size_t width;
};

static struct glyph stand_in(const char *text)
{
	return (struct glyph){ .bytes = text, .length = strlen(text), .width = 1 };
}

static bool is_control(wchar_t c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

static const char *xml_escape(wchar_t c)
{
	switch (c) {
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '&':
		return "&amp;";
	case '"':
		return "&quot;";
	case 0xfffe: /* XML has no way to spell these two */
	case 0xffff:
		return REPLACEMENT;
	default:
		return NULL;
	}
}

/* Consumes one character of *@raw, which is not at its end. */
static struct glyph next_glyph(const char **raw, enum text_style style)
{
	const char *start = *raw;
	wchar_t c = (uint8_t)*start;
	ssize_t length = 1;
	if (c > 0x7f)
		length = (ssize_t)mbrtowc(&c, start, strnlen(start, 4), &(mbstate_t){ 0 });
	if (length < 0 || c > 0x10ffff) {
		*raw += 1;
		return stand_in(REPLACEMENT);
	}

	*raw += length;
	if (style >= TEXT_LINE && is_control(c))
		return stand_in(" ");
	if (style == TEXT_FOLDED && c == ';')
		return stand_in(":");
	if (style == TEXT_XML && xml_escape(c))
		return stand_in(xml_escape(c));
	return (struct glyph){ start, length, .width = c > 0x7f ? abs(wcwidth(c)) : 1 };
}

void text_write(FILE *out, const char *raw, enum text_style style)
{
	while (*raw) {
		struct glyph glyph = next_glyph(&raw, style);
		fwrite_unlocked(glyph.bytes, 1, glyph.length, out);
	}
}

/* Whether every style leaves it as it is. */
static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != ';' && !xml_escape(c);
}

char *text_clean(const char *raw, enum text_style style)
{
	char *text = malloc(strlen(raw) * strlen("&quot;") + 1);
	if (!text)
		return NULL;
	char *end = text;
	while (*raw) {
		if (is_plain(*raw)) {
			*end++ = *raw++;
			continue;
		}
		struct glyph glyph = next_glyph(&raw, style);
		end = mempcpy(end, glyph.bytes, glyph.length);
	}
	*end = '\0';
	return text;
}

json_t *text_json(const char *raw)
{
	CLEANUP(free) char *text = text_clean(raw, TEXT_UNICODE);
	return json_string(text);
}

size_t text_width(const char *raw)
{
	size_t width = 0;
	while (*raw)
		width += next_glyph(&raw, TEXT_LINE).width;
	return width;
}

size_t text_write_cut(FILE *out, const char *raw, enum text_style style, size_t width)
{
	size_t whole = text_width(raw);
	if (whole <= width) {
		text_write(out, raw, style);
		return whole;
	}
	if (width == 0)
		return 0;

	size_t used = 0;
	for (;;) {
		struct glyph glyph = next_glyph(&raw, style);
		if (used + glyph.width >= width)
			break;
		fwrite_unlocked(glyph.bytes, 1, glyph.length, out);
		used += glyph.width;
	}
	fputs("…", out);
	return used + 1;
}

void write_base64(FILE *out, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t i = 0; i < size; i += 3) {
		size_t n = MIN(size - i, 3);
		uint32_t group = 0;
		for (size_t j = 0; j < n; j++)
			group |= (uint32_t)bytes[i + j] << (16 - 8 * j);
		for (size_t j = 0; j < 4; j++)
			fputc_unlocked(j <= n ? digits[group >> (18 - 6 * j) & 63] : '=', out);
	}
}
