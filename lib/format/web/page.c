/* The data is gzipped JSON in base64, which no name can break out of. web/page/data.js reads it. */
#include "format/web/page.h"

#include <inttypes.h>

#include "analysis/frames.h"
#include "format/gzip.h"
#include "format/text/units.h"
#include "format/web/embed.h"

#define PART(name) WEB_FILE("page/" name)

/* clang-format off */
EMBED(page_body, PART("page.html"));
EMBED(page_styles, WEB_FILE("tones.css") PART("page.css"));
EMBED(page_script, WEB_FILE("common.js") WEB_FILE("labels.js") WEB_FILE("search.js")
	PART("data.js") PART("tree.js") PART("profile.js") PART("costs.js") PART("frames.js")
	PART("matches.js") PART("clock.js") PART("describe.js") PART("address.js") PART("command.js")
	PART("canvas.js") PART("layout.js") PART("graph.js") PART("axis.js") PART("heat-map.js")
	PART("charts.js") PART("time-pane.js") PART("table.js") PART("choices.js") PART("status.js")
	PART("page.js") PART("actions.js"));
/* clang-format on */

struct block {
	void *data;
	size_t size;
};

struct page {
	struct heat_grid grid;
	json_t *about;
	ARRAY(struct block) views;
};

static long zone_at(int64_t time_s)
{
	struct tm local = { 0 };
	localtime_r(&(time_t){ time_s }, &local);
	return local.tm_gmtoff;
}

/* The zone's offset from each moment at which it changes, in seconds. The reader's may differ. */
static json_t *zones_json(int64_t from_s, int64_t until_s)
{
	json_auto_t *zones = json_pack("[[I I]]", (json_int_t)from_s, (json_int_t)zone_at(from_s));
	for (int64_t at_s = from_s; at_s < until_s;) {
		long offset = zone_at(at_s);
		int64_t step_s = NS_PER_DAY / NS_PER_S;
		while (step_s > 1 && zone_at(at_s + step_s) != offset)
			step_s /= 2;
		at_s += step_s;
		if (zone_at(at_s) != offset &&
		    json_array_append_new(zones, json_pack("[I I]", (json_int_t)at_s,
							   (json_int_t)zone_at(at_s))) < 0)
			return NULL;
	}
	return TAKE(zones);
}

/* As text, since a double cannot hold nanoseconds since 1970. */
static json_t *moment_json(int64_t time_ns)
{
	return json_sprintf("%" PRId64, time_ns);
}

static json_t *keys_json(const struct key_list *keys)
{
	json_auto_t *list = json_array();
	for (size_t i = 0; i < keys->n; i++)
		if (json_array_append_new(list, text_json(keys->items[i])) < 0)
			return NULL;
	return TAKE(list);
}

struct page *page_new(const struct page_about *about)
{
	CLEANUP(page_free) struct page *page = calloc(1, sizeof(*page));
	if (!page)
		return NULL;
	const struct heat_grid *grid = &about->grid;
	const struct profile *profile = about->profile;
	page->grid = *grid;
	page->about = json_pack(
		"{so so ss sb sb sO so so so sI sI so so s[] s[] s[]}", "title",
		text_json(about->title), "by", keys_json(about->keys), "frames", about->frames,
		"hasTimes", about->has_times, "hasAddedInlines", about->has_added_inlines,
		"options", about->options, "origin", moment_json(grid->origin_ns), "start",
		moment_json(profile->start_ns), "end", moment_json(profile->end_ns), "cellNs",
		(json_int_t)grid->cell_ns, "rows", (json_int_t)grid->n_rows, "zones",
		zones_json(grid->origin_ns / NS_PER_S, profile->end_ns / NS_PER_S), "spans",
		page_spans_json(about->sampled, grid), "views", "charts", "findings");
	return page->about ? TAKE(page) : NULL;
}

void page_free(struct page *page)
{
	if (!page)
		return;
	ARRAY_FOR_EACH(block, &page->views)
		free(block->data);
	ARRAY_RELEASE(&page->views);
	json_decref(page->about);
	free(page);
}

static int append(struct page *page, const char *list, json_t *entry)
{
	return json_array_append_new(json_object_get(page->about, list), entry) < 0 ? -ENOMEM : 0;
}

int page_add_view(struct page *page, const struct page_view *view)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *memory = ARRAY_RESERVE(&page->views, 1) < 0 ? NULL : open_memstream(&text, &size);
	if (!memory)
		return -ENOMEM;
	int err = page_view_write(view, &page->grid, memory);
	bool has_failed = ferror(memory);
	struct block *block = &page->views.items[page->views.n];
	if (fclose(memory) != 0 || has_failed || err < 0 ||
	    gzip_compress(text, size, &block->data, &block->size) < 0)
		return -ENOMEM;
	page->views.n++;
	return append(page, "views",
		      json_pack("{so ss sb}", "event", text_json(view->event), "frames",
				view->frames, "isCoarse", view->is_coarse));
}

int page_add_chart(struct page *page, const struct profile *measured, int64_t since_ns,
		   int64_t step_ns, bool is_of_machine)
{
	json_auto_t *readings = json_array();
	ARRAY_FOR_EACH(sample, &measured->samples) {
		int64_t into_ns = ((sample->time_ns - since_ns) % step_ns + step_ns) % step_ns;
		json_int_t start_ns = sample->time_ns - into_ns - page->grid.origin_ns;
		if (json_array_append_new(
			    readings, json_pack("[I I]", start_ns, (json_int_t)sample->weight)) < 0)
			return -ENOMEM;
	}
	enum event_unit unit = measured->events.items[measured->samples.items->event].unit;
	return append(page, "charts",
		      json_pack("{ss ss sb sI so sO}", "name", sampled_event(measured), "unit",
				unit_name(unit), "isOfMachine", is_of_machine, "stepNs",
				(json_int_t)step_ns, "spans",
				page_spans_json(measured, &page->grid), "readings", readings));
}

static json_t *range_json(struct time_range range)
{
	return range_is_empty(range)
		       ? json_null()
		       : json_pack("[o o]", moment_json(range.start_ns), moment_json(range.end_ns));
}

int page_add_finding(struct page *page, const struct page_finding *finding)
{
	return append(page, "findings",
		      json_pack("{so so sI so so ss? so}", "text", text_json(finding->text),
				"command", text_json(finding->command), "onsetNs",
				(json_int_t)(finding->onset_ns - page->grid.origin_ns), "range",
				range_json(finding->range), "baseRange",
				range_json(finding->base_range), "event", finding->event, "unit",
				text_json(finding->unit)));
}

static void write_block(FILE *out, const struct block *block)
{
	fputs("<script type=\"text/plain\">", out);
	write_base64(out, block->data, block->size);
	fputs("</script>\n", out);
}

int page_write(const struct page *page, FILE *out)
{
	CLEANUP(free) char *text = json_dumps(page->about, JSON_COMPACT);
	struct block about;
	if (!text || gzip_compress(text, strlen(text), &about.data, &about.size) < 0)
		return -ENOMEM;

	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	      "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n<title>",
	      out);
	text_write(out, json_string_value(json_object_get(page->about, "title")), TEXT_XML);
	fprintf(out, "</title>\n<style>\n%s</style>\n%s", page_styles, page_body);
	write_block(out, &about);
	free(about.data);
	ARRAY_FOR_EACH(view, &page->views)
		write_block(out, view);
	fprintf(out, "<script>\n%s</script>\n</html>\n", page_script);
	return 0;
}
