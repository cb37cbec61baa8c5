/*
 * libiberty does the demangling, and trusts its input. A few hundred hostile bytes can stand for
 * an output, a loop or an array on the stack of any size, so each is bounded here first.
 */
#include "symbol/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Fedora and RHEL have it */
#endif

#undef ARRAY_SIZE /* libiberty's */
#include "symbol/name_store.h"

#define PLT_SUFFIX "@plt"
#define ELLIPSIS "..."

enum {
	MAX_OUTPUT_LENGTH = MAX_NAME_SIZE - sizeof(ELLIPSIS PLT_SUFFIX),
	MAX_TREE_NODES = 1 << 15,
	MAX_TREE_DEPTH = 512,
	MAX_SAVED_TEMPLATES = 1 << 15, /* 16 bytes of the printer's stack each */
	MAX_SILENT_BRANCHES = 8,
};

struct output {
	char *text;
	size_t length;
	bool cut;
	jmp_buf full;
};

static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;
	size_t n = MIN(length, MAX_OUTPUT_LENGTH - output->length);
	if (n) /* an empty identifier comes as NULL */
		memcpy(output->text + output->length, piece, n);
	output->length += n;
	if (n == length)
		return;
	output->cut = true;
	/* A decoded Unicode identifier is on the heap, and would leak: leave at the next piece. */
	for (size_t i = 0; i < length; i++)
		if (!isascii(piece[i]))
			return;
	longjmp(output->full, 1);
}

/* Prints @tree if there is one, and otherwise the Rust symbol @name. */
static bool print(struct output *output, const char *name, struct demangle_component *tree)
{
	output->length = 0;
	output->cut = false;
	if (setjmp(output->full))
		return true;
	if (tree)
		return cplus_demangle_print_callback(DMGL_NO_OPTS, tree, append, output);
	return rust_demangle_callback(name, DMGL_NO_OPTS, append, output);
}

/*
 * "FG" or "DG" and a count binds that many lifetimes, in a loop that may print nothing. The same
 * letters can be part of an identifier or a hash, in which case the name still parses without them.
 */
static bool binds_many_lifetimes(struct output *output, const char *name)
{
	char probe[MAX_SYMBOL_SIZE];
	memcpy(probe, name, strlen(name) + 1);
	bool changed = false;
	for (char *g = probe; (g = strchr(g + 1, 'G'));) {
		if ((g[-1] == 'F' || g[-1] == 'D') && isalnum((unsigned char)g[1]) && g[2] != '_') {
			*g = 'Z';
			changed = true;
		}
	}
	return changed && !print(output, probe, NULL);
}

static bool demangle_rust(struct output *output, const char *name)
{
	return !(name[1] == 'R' && binds_many_lifetimes(output, name)) && print(output, name, NULL);
}

/* The cost of printing a parsed C++ name, in which substitutions share subtrees. */
struct tree_cost {
	const struct demangle_component *nodes;
	size_t n_nodes;
	uint8_t n_visits[2 * MAX_SYMBOL_SIZE];
	size_t n_expanded, n_templates, n_references, n_silent_branches;
	bool has_empty_pack;
};

/* Whether @node prints as nothing when the packs that it stands for are empty. */
static bool can_be_silent(const struct demangle_component *node)
{
	return node && (node->type == DEMANGLE_COMPONENT_TEMPLATE_PARAM ||
			node->type == DEMANGLE_COMPONENT_PACK_EXPANSION ||
			node->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST);
}

static void count_pack(struct tree_cost *cost, const struct demangle_component *pack)
{
	size_t n = 0;
	cost->has_empty_pack |= !pack->u.s_binary.left;
	for (; pack && can_be_silent(pack->u.s_binary.left); pack = pack->u.s_binary.right)
		n++;
	if (!pack && n)
		cost->n_silent_branches += n - 1;
}

static void count_node(struct tree_cost *cost, const struct demangle_component *node)
{
	const struct demangle_component *left = node->u.s_binary.left;
	switch (node->type) {
	case DEMANGLE_COMPONENT_TEMPLATE:
		cost->n_templates++;
		break;
	case DEMANGLE_COMPONENT_REFERENCE:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
		cost->n_references += left->type == DEMANGLE_COMPONENT_TEMPLATE_PARAM;
		break;
	case DEMANGLE_COMPONENT_TEMPLATE_ARGLIST:
		if (left && left->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST)
			count_pack(cost, left);
		break;
	default:
		break;
	}
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static bool measure(struct tree_cost *cost, const struct demangle_component *node, int depth)
{
	/* This also stops at a leaf of a kind that a later libiberty may add. */
	size_t index = ((uintptr_t)node - (uintptr_t)cost->nodes) / sizeof(*node);
	if (index >= cost->n_nodes)
		return true;
	if (++cost->n_expanded > MAX_TREE_NODES || depth++ > MAX_TREE_DEPTH)
		return false;

	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
		return true;
	case DEMANGLE_COMPONENT_CTOR:
		return measure(cost, node->u.s_ctor.name, depth);
	case DEMANGLE_COMPONENT_DTOR:
		return measure(cost, node->u.s_dtor.name, depth);
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		return measure(cost, node->u.s_extended_operator.name, depth);
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		return measure(cost, node->u.s_unary_num.sub, depth);
	default:
		/* The printer sizes its arrays by counting each node up to twice. */
		if (cost->n_visits[index] < 2) {
			cost->n_visits[index]++;
			count_node(cost, node);
		}
		return measure(cost, node->u.s_binary.left, depth) &&
		       measure(cost, node->u.s_binary.right, depth);
	}
}

static bool demangle_cxx(struct output *output, const char *name)
{
	/* Unlike the one-step call, this keeps the tree off the stack, and so takes long names. */
	CLEANUP(free) void *nodes = NULL;
	struct demangle_component *tree = cplus_demangle_v3_components(name, DMGL_NO_OPTS, &nodes);
	if (!tree)
		return false;
	struct tree_cost cost = { .nodes = nodes, .n_nodes = 2 * strlen(name) };
	return measure(&cost, tree, 0) &&
	       cost.n_templates * cost.n_references <= MAX_SAVED_TEMPLATES &&
	       (!cost.has_empty_pack || cost.n_silent_branches <= MAX_SILENT_BRANCHES) &&
	       print(output, name, tree);
}

const char *demangle(const char *name, char scratch[MAX_NAME_SIZE])
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	size_t length = strcspn(name, "@");
	if (length >= MAX_SYMBOL_SIZE)
		return name;
	char bare[MAX_SYMBOL_SIZE];
	memcpy(bare, name, length);
	bare[length] = '\0';

	/* Rust comes first, as its older mangling is valid C++ too. */
	struct output output = { .text = scratch };
	if ((!demangle_rust(&output, bare) && !demangle_cxx(&output, bare)) || !output.length)
		return name;
	snprintf(scratch + output.length, MAX_NAME_SIZE - output.length, "%s%s",
		 output.cut ? ELLIPSIS : "", strcmp(name + length, PLT_SUFFIX) ? "" : PLT_SUFFIX);
	return scratch;
}
