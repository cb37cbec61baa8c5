/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Makes a frame of a Perl sub or statement, and defines its code at first sight. */
#pragma once

#include "abi/perl_layout.h"
#include "runtime/definitions.h"

enum {
	PERL_PATH_END_WORDS = 4, /* that tell paths apart */
	PERL_WINDOW_CONTEXTS = 16,
};

struct perl_state {
	struct perl_layout layout;
	struct perl_stack stack;
	__s32 index;	   /* of the next context */
	__u8 is_at_entry;  /* the last frame has no op to return to */
	__u8 is_compiling; /* the next frame has called a BEGIN block */
	__u8 has_main;	   /* the last context was the main program's */
	__u64 statement;   /* of the next frame */
	struct perl_context context;
	/* Contexts lie side by side, so one read serves several: those from this index up. */
	__s32 window_start;
	struct perl_context window[PERL_WINDOW_CONTEXTS];
	struct perl_statement fields;
	struct perl_sub sub;
	struct perl_glob glob; /* of that sub */
	struct code_source code;
	/* A path, with zeroes before it so that a short one has an end too. */
	__u64 before_path[PERL_PATH_END_WORDS];
	char path[MAX_TEXT_BYTES];
};

static __always_inline struct perl_state *perl_state(struct walker *walker)
{
	return WALK_STATE(walker, struct perl_state);
}

/* Its body, or 0 if it is of another @type. */
static __always_inline __u64 perl_read_value(struct walker *walker, struct perl_value *value,
					     __u64 address, __u32 type)
{
	return is_pointer(address) && peek(walker, value, sizeof(*value), address) &&
			       (value->flags & PERL_TYPE_MASK) == type
		       ? value->body
		       : 0;
}

static __always_inline struct perl_glob perl_read_glob(struct walker *walker, __u64 address)
{
	struct perl_value value;
	struct perl_glob glob = { 0 };
	__u64 body = perl_read_value(walker, &value, address, PERL_TYPE_GLOB);
	if (body)
		peek(walker, &glob, sizeof(glob), body + PERL_GLOB_NAME);
	return glob;
}

/* Reads it into fields. Returns whether it is one, or what stands for the code being compiled. */
__noinline int perl_read_statement(struct walker *walker, __u64 address)
{
	if (!walker)
		return false;
	struct perl_state *walk = perl_state(walker);
	if (!is_pointer(address) || !peek(walker, &walk->fields, sizeof(walk->fields), address))
		return false;
	/* The debugger's statement is the next op. */
	__u32 op = walk->fields.op & PERL_OP_MASK;
	return op - walk->layout.nextstate < 2 || !op;
}

/* Makes the C string at @address the code's file. Returns a mark of it, or 0 if there is none. */
__noinline __u64 perl_read_path(struct walker *walker, __u64 address)
{
	if (!walker || !address)
		return 0;
	struct perl_state *walk = perl_state(walker);
	/* The next page may be missing. */
	__u64 first = ARCH_MIN_PAGE_BYTES - address % ARCH_MIN_PAGE_BYTES;
	if (!peek(walker, walk->path, MAX_TEXT_BYTES, address) &&
	    !peek_some(walker, walk->path, first, MAX_TEXT_BYTES, address))
		return 0;
	__u64 size = bpf_probe_read_kernel_str(walk->path, MAX_TEXT_BYTES, walk->path) - 1;
	barrier_var(size);
	if (size >= MAX_TEXT_BYTES)
		return 0;
	__u64 end[PERL_PATH_END_WORDS];
	bpf_probe_read_kernel(end, sizeof(end), walk->path + size - sizeof(end));

	/* Each evaluated string is "(eval NUMBER)", and numbers would make endless functions. */
	bool is_string = true;
	for (int i = 0; i < 6; i++)
		is_string &= walk->path[i] == "(eval "[i];
	walk->code.file_address = address + is_string;
	walk->code.head.file.size = is_string ? 4 : size;
	return is_string ? 1 : mix(mix(mix(mix(address + size, end[0]), end[1]), end[2]), end[3]);
}

/* Returns where its bytes are. */
static __always_inline __u64 perl_find_text(struct walker *walker, __u64 address,
					    struct runtime_text *text)
{
	struct perl_key key;
	__u8 flags;
	if (!is_pointer(address) || !peek(walker, &key, sizeof(key), address) ||
	    !peek(walker, &flags, 1, address + sizeof(key) + key.length + 1))
		return 0;
	*text = (struct runtime_text){ key.length < MAX_TEXT_BYTES ? key.length : MAX_TEXT_BYTES,
				       !(flags & PERL_KEY_UTF8) };
	return address + sizeof(key);
}

/* The key that names it, or 0. */
static __always_inline __u64 perl_package_name(struct walker *walker, __u64 package)
{
	struct perl_value hash;
	struct perl_package_names names;
	__u64 body = perl_read_value(walker, &hash, package, PERL_TYPE_HASH);
	if (!body || !(hash.flags & PERL_HASH_HAS_NAMES))
		return 0;
	__u64 address =
		perl_state(walker)->layout.has_names_in_body
			? body + PERL_HASH_NAMES
			: hash.buckets + 8 * (peek_word(walker, body + PERL_HASH_LAST_BUCKET) + 1);
	peek(walker, &names, sizeof(names), address);
	return names.n_names ? follow(walker, names.name, 0) : names.name;
}

/* The one that has been read. */
__noinline int perl_define_sub(struct walker *walker, __u64 id)
{
	if (!walker)
		return 0;
	struct perl_state *walk = perl_state(walker);
	struct code_source *code = &walk->code;
	*code = (struct code_source){ .head = { .id = id, .flags = PERL_CODE_SUB } };
	if (!perl_read_path(walker, walk->sub.file) && walk->sub.file)
		return 0;
	begin_definition(walker);
	if (perl_read_statement(walker, walk->sub.start) && walk->fields.op & PERL_OP_MASK)
		code->head.first_line = walk->fields.line;
	code->name_address = perl_find_text(walker, walk->glob.name, &code->head.name);
	code->scope_address = perl_find_text(walker, perl_package_name(walker, walk->glob.package),
					     &code->head.scope);
	if (code->name_address)
		define_code(walker, code);
	return 0;
}

/* Of the sub that has been read. Closures of one sub share their ops, and so their id. */
static __always_inline __u64 perl_identify_sub(struct walker *walker)
{
	struct perl_state *walk = perl_state(walker);
	const struct perl_sub *sub = &walk->sub;
	__u64 id = mix(mix(walker->seed, sub->start), sub->serial);
	/* A glob that holds its sub keeps its name, so that is read only to define the sub. */
	if (!(sub->flags & (PERL_SUB_NAMED | PERL_SUB_OWNS_GLOB))) {
		id = mix(id, sub->glob);
		walk->glob = perl_read_glob(walker, is_known_code(id) ? 0 : sub->glob);
		return id;
	}
	if (sub->flags & PERL_SUB_NAMED)
		walk->glob = (struct perl_glob){ sub->glob,
						 sub->flags & PERL_SUB_LEXICAL ? 0 : sub->package };
	else
		walk->glob = perl_read_glob(walker, sub->glob);
	return mix(mix(id, walk->glob.package), follow(walker, walk->glob.name, 0));
}

/*
 * Adds the context's sub, unless that is being entered or left, and its depth is not raised.
 * Returns its id if it has been read and needs defining, or else 0.
 */
__noinline __u64 perl_add_sub(struct walker *walker)
{
	if (!walker)
		return 0;
	struct perl_state *walk = perl_state(walker);
	const struct perl_context *context = &walk->context;
	struct seen_code *seen = seen_place(walker, context->sub);
	bool is_new = !has_seen(walker, seen, context->sub);
	if (is_new) {
		struct perl_value value;
		__u64 body = perl_read_value(walker, &value, context->sub, PERL_TYPE_SUB);
		if (!body || !peek(walker, &walk->sub, sizeof(walk->sub), body) ||
		    walk->sub.depth <= context->old_depth)
			return 0;
		*seen = (struct seen_code){ context->sub, perl_identify_sub(walker), 0,
					    walker->number };
		walk->is_compiling = walk->sub.flags & PERL_SUB_UNIQUE ? 1 : 0;
	}
	/* Until its first statement, the current one is still its caller's. */
	bool has_line = (walk->statement != context->caller || context->old_depth) &&
			perl_read_statement(walker, walk->statement);
	add_frame(walker, RUNTIME_CODE, seen->id, has_line ? walk->fields.line : POSITION_UNKNOWN);
	return is_new && !is_known_code(seen->id) ? seen->id : 0;
}

/* Adds code that has no name, and is known by its statement's file. */
__noinline int perl_add_statement(struct walker *walker, enum perl_code kind)
{
	if (!walker)
		return 0;
	struct perl_state *walk = perl_state(walker);
	if (!perl_read_statement(walker, walk->statement))
		return 0;
	__u64 path = walk->fields.file;
	if (!(walker->config.layout & PERL_THREADED)) {
		__u64 name = perl_read_glob(walker, path).name; /* "_<" and the path */
		path = name ? name + sizeof(struct perl_key) + 2 : 0;
	}
	walk->code = (struct code_source){ .head.flags = kind };
	__u64 mark = perl_read_path(walker, path), id = mix(mix(walker->seed, mark), kind);
	if (!mark)
		return 0;
	walk->code.head.id = id;
	begin_definition(walker);
	if (!is_known_code(id))
		define_code(walker, &walk->code);
	add_frame(walker, RUNTIME_CODE, id, walk->fields.line);
	return 0;
}
