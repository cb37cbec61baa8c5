/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Reads CRuby's strings, symbols and names of classes. Each object's type is checked first. */
#pragma once

#include "abi/ruby_layout.h"
#include "runtime/definitions.h"

enum {
	RUBY_MAX_CLASS_VARIABLES = 256, /* that are passed in the search for a hidden one */
	RUBY_IDS_PER_CHUNK = 512,
};

/* The search for a class's name. Before 3.3 that is a hidden variable, and each takes a step. */
struct ruby_scope {
	__u64 class;
	__u64 list, next, n_left; /* of its table's entries, or of all shapes */
	bool is_singleton;
	bool wants_attached; /* the singleton's object, and only then the name */
	union {
		struct ruby_entry entry;
		struct ruby_shape shape;
	};
	__u64 path; /* once it is found: a string, or anything else for no name */
};

enum ruby_search {
	RUBY_IDLE, /* also after a failure, as while the collector moves objects */
	RUBY_SEEKING,
	RUBY_FOUND,
};

/* It begins the walk's state. */
struct ruby_objects {
	struct ruby_layout layout;
	__u64 context;
	__u64 text_address; /* the answer of ruby_find_text() */
	struct runtime_text text;
	struct ruby_scope scope;
};

static __always_inline struct ruby_objects *ruby_objects(struct walker *walker)
{
	return WALK_STATE(walker, struct ruby_objects);
}

/* Returns whether @string is one. */
__noinline int ruby_find_text(struct walker *walker, __u64 string)
{
	struct ruby_string head;
	if (!walker || !is_pointer(string) || !peek(walker, &head, sizeof(head), string) ||
	    (head.flags & RB_KIND_MASK) != RB_KIND_STRING)
		return false;
	struct ruby_objects *objects = ruby_objects(walker);
	if (head.flags & RB_STRING_ON_HEAP) {
		objects->text_address = head.bytes;
	} else if (objects->layout.has_short_length) {
		objects->text_address = string + offsetof(struct ruby_string, length);
		head.length = head.flags >> RB_STRING_LENGTH_SHIFT & RB_STRING_LENGTH_MASK;
	} else {
		objects->text_address = string + offsetof(struct ruby_string, bytes);
	}
	objects->text.size = head.length < MAX_TEXT_BYTES ? head.length : MAX_TEXT_BYTES;
	objects->text.width = 0;
	return true;
}

/* Takes the text that was found last for a definition. Returns what stands for its address. */
static __always_inline __u64 ruby_take_text(struct walker *walker, struct runtime_text *text)
{
	const struct ruby_objects *objects = ruby_objects(walker);
	__u64 offset = objects->text_address - walker->config.words[RUBY_CONSTANTS];
	*text = objects->text;
	if (offset >= walker->config.words[RUBY_CONSTANTS_SIZE])
		return objects->text_address;
	*text = (struct runtime_text){ sizeof(union constant_text), TEXT_CONSTANT };
	return (union constant_text){ .offset = offset, .size = objects->text.size }.word;
}

/* 0 if there is none. */
__noinline __u64 ruby_array_item(struct walker *walker, __u64 array, __u64 index)
{
	struct ruby_array head;
	if (!walker || !is_pointer(array) || !peek(walker, &head, sizeof(head), array) ||
	    (head.flags & RB_KIND_MASK) != RB_KIND_ARRAY)
		return 0;
	if (head.flags & RB_ARRAY_EMBEDDED) {
		head.items = array + offsetof(struct ruby_array, length);
		head.length = head.flags >> RB_ARRAY_LENGTH_SHIFT & RB_ARRAY_LENGTH_MASK;
	}
	return index < head.length ? peek_word(walker, head.items + 8 * index) : 0;
}

/* As ruby_find_text(), for the name of @id. Each has a pair of items, of which that is the first.
 */
static __always_inline bool ruby_find_symbol(struct walker *walker, __u64 id)
{
	__u64 serial = id > ruby_objects(walker)->layout.last_operator ? id >> RB_ID_SHIFT : id;
	__u64 chunks = follow(walker, walker->config.words[RUBY_SYMBOLS], 0);
	__u64 chunk = ruby_array_item(walker, chunks, serial / RUBY_IDS_PER_CHUNK);
	return ruby_find_text(walker,
			      ruby_array_item(walker, chunk, 2 * (serial % RUBY_IDS_PER_CHUNK)));
}

/* Whether @id is the hidden variable's that is sought. Its number differs between builds. */
static __always_inline bool ruby_is_sought(struct walker *walker, __u64 id)
{
	if (id & RB_ID_SCOPE_MASK || !ruby_find_symbol(walker, id))
		return false;
	const struct ruby_objects *objects = ruby_objects(walker);
	bool wants_attached = objects->scope.wants_attached;
	/* Another name may be a C literal, in a page that a forked child has not mapped. */
	return objects->text.size == (wants_attached ? 12 : 13) &&
	       peek_word(walker, objects->text_address) ==
		       (wants_attached ? *(const __u64 *)"__attached__"
				       : *(const __u64 *)"__classpath__");
}

static __always_inline void ruby_enter_class(struct walker *walker, __u64 class, __u64 flags)
{
	struct ruby_objects *objects = ruby_objects(walker);
	struct ruby_scope *scope = &objects->scope;
	scope->class = class;
	scope->n_left = RUBY_MAX_CLASS_VARIABLES;
	if (objects->layout.classes.form == RUBY_CLASS_TABLE) {
		__u64 table = follow(walker, follow(walker, class, RB_CLASS_EXTENSION),
				     RB_EXTENSION_TABLE);
		__u64 n = follow(walker, table, RB_TABLE_END);
		scope->list = follow(walker, table, RB_TABLE_ENTRIES);
		scope->next = 0;
		scope->n_left = n < scope->n_left ? n : scope->n_left;
	} else if (objects->layout.classes.form == RUBY_CLASS_SHAPE) {
		union ruby_offsets offsets = { walker->config.words[RUBY_OFFSETS] };
		__u64 thread = follow(walker, objects->context, RB_CONTEXT_THREAD);
		scope->list = follow(walker, follow(walker, thread, RB_THREAD_VM), offsets.shapes);
		scope->next = flags >> RB_CLASS_SHAPE_SHIFT;
		scope->n_left = offsets.shapes ? scope->n_left : 0;
	}
}

/* Looks at one more of the class's variables. Returns what is sought, or 0. */
static __always_inline __u64 ruby_try_variable(struct walker *walker)
{
	const struct ruby_layout *layout = &ruby_objects(walker)->layout;
	struct ruby_scope *scope = &ruby_objects(walker)->scope;
	if (layout->classes.form == RUBY_CLASS_FIELDS) {
		scope->n_left = 0;
		return follow(walker, scope->class,
			      scope->wants_attached ? layout->classes.attached
						    : layout->classes.path);
	}
	if (!scope->n_left)
		return 0;
	scope->n_left--;
	if (layout->classes.form == RUBY_CLASS_TABLE) {
		peek(walker, &scope->entry, sizeof(scope->entry),
		     scope->list + scope->next++ * sizeof(scope->entry));
		return ruby_is_sought(walker, scope->entry.key) ? scope->entry.value : 0;
	}
	struct ruby_shape *shape = &scope->shape;
	peek(walker, shape, sizeof(*shape), scope->list + scope->next * sizeof(*shape));
	scope->next = shape->parent;
	if (!shape->n_variables)
		scope->n_left = 0;
	if (shape->kind != RB_SHAPE_OF_VARIABLE || !ruby_is_sought(walker, shape->name))
		return 0;
	return follow(walker, follow(walker, scope->class, RB_CLASS_VARIABLES),
		      8 * (shape->n_variables - 1));
}

static __always_inline bool ruby_is_module(__u64 flags)
{
	return (flags & RB_KIND_MASK) == RB_KIND_CLASS || (flags & RB_KIND_MASK) == RB_KIND_MODULE;
}

/* Begins to seek the name of the class or module that is @owner, or whose singleton that is. */
__noinline int ruby_begin_scope(struct walker *walker, __u64 owner)
{
	if (!walker)
		return RUBY_IDLE;
	struct ruby_objects *objects = ruby_objects(walker);
	begin_definition(walker);
	objects->scope.path = 0;
	if (!owner)
		return RUBY_FOUND;
	__u64 flags = follow(walker, owner, 0);
	objects->scope.is_singleton = objects->scope.wants_attached =
		(flags & RB_KIND_MASK) == RB_KIND_CLASS &&
		flags >> objects->layout.classes.singleton_bit & 1;
	ruby_enter_class(walker, owner, flags);
	return ruby_is_module(flags) ? RUBY_SEEKING : RUBY_IDLE;
}

__noinline int ruby_seek_scope(struct walker *walker)
{
	if (!walker)
		return RUBY_IDLE;
	struct ruby_scope *scope = &ruby_objects(walker)->scope;
	__u64 value = ruby_try_variable(walker);
	if (!value && scope->n_left)
		return RUBY_SEEKING;
	__u64 flags = follow(walker, value, 0);
	if ((flags & RB_KIND_MASK) == RB_KIND_MOVED)
		return RUBY_IDLE;
	if (!scope->wants_attached)
		scope->path = value;
	if (!scope->wants_attached || !ruby_is_module(flags))
		return RUBY_FOUND;
	scope->wants_attached = false;
	ruby_enter_class(walker, value, flags);
	return RUBY_SEEKING;
}
