#include "debuginfo/dwarf_names.h"

#include <dwarf.h>
#include <string.h>

#include "base/macro.h"

enum {
	MAX_REFERENCES = 16,
	MAX_QUALIFIERS = 64,
};

static Dwarf_Die follow(Dwarf_Die die, unsigned attribute_name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;
	for (int i = 0; i < MAX_REFERENCES && dwarf_attr(&die, attribute_name, &attribute) &&
			dwarf_formref_die(&attribute, &target);
	     i++)
		die = target;
	return die;
}

Dwarf_Die dwarf_function_origin(Dwarf_Die die)
{
	return follow(die, DW_AT_abstract_origin);
}

/* NULL unless it is mangled: in C, a linkage name is an internal alias such as __GI_memcpy. */
static const char *demangled_name(Dwarf_Die *die, char scratch[MAX_NAME_SIZE])
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
	const char *text = name ? demangle(name, scratch) : NULL;
	return text == name ? NULL : text;
}

/* Moves @die to its child that is or holds @target. */
static bool descend(Dwarf_Die *die, const Dwarf_Die *target)
{
	if (dwarf_child(die, die) != 0)
		return false;
	for (Dwarf_Die next; dwarf_siblingof(die, &next) == 0 && next.addr <= target->addr;)
		*die = next;
	return die->addr <= target->addr;
}

static void append(char text[MAX_NAME_SIZE], const char *name)
{
	size_t length = strlen(text);
	snprintf(text + length, MAX_NAME_SIZE - length, "%s%s", length ? "::" : "", name);
}

static const char *unnamed_type(Dwarf_Die *member)
{
	const char *name = dwarf_diename(member) ?: "";
	return strncmp(name, "operator()", strlen("operator()")) == 0 ? "{lambda}"
								      : "{unnamed type}";
}

/* gcc gives no linkage name to what has internal linkage, so its scopes must spell it. */
// NOLINTNEXTLINE(misc-no-recursion): @budget limits the depth
static void qualify(Dwarf_Die *die, char text[MAX_NAME_SIZE], int *budget)
{
	Dwarf_Die declaration = follow(dwarf_function_origin(*die), DW_AT_specification), scope;
	text[0] = '\0';
	bool found = dwarf_diecu(&declaration, &scope, NULL, NULL);
	while (found && (*budget)-- > 0 && descend(&scope, &declaration) &&
	       scope.addr != declaration.addr) {
		switch (dwarf_tag(&scope)) {
		case DW_TAG_namespace:
			append(text, dwarf_diename(&scope) ?: "(anonymous namespace)");
			break;
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
			append(text, dwarf_diename(&scope) ?: unnamed_type(&declaration));
			break;
		case DW_TAG_subprogram:
			if (!demangled_name(&scope, text))
				qualify(&scope, text, budget);
			break;
		default:
			break;
		}
	}
	append(text, dwarf_diename(die) ?: "");
}

static bool has_flat_names(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : DW_LANG_C;
	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == DW_LANG_Go;
}

const char *dwarf_function_name(Dwarf_Die *origin, char scratch[MAX_NAME_SIZE])
{
	const char *name = demangled_name(origin, scratch);
	if (name)
		return name;
	name = dwarf_diename(origin);
	if (!name || has_flat_names(origin))
		return name ?: "";
	int budget = MAX_QUALIFIERS;
	qualify(origin, scratch, &budget);
	return scratch;
}
