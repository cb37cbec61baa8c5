#include "profctl/tui/view.h"

const struct tab tabs[N_TABS] = {
	{ "Functions", { .identity = CALLS_BY_NAME_AND_FILE } },
	{ "Processes", { { .items = { "pid", "comm" }, .n = 2 }, CALLS_NONE } },
	{ "Threads", { { .items = { "tid", "comm", "thread" }, .n = 3 }, CALLS_NONE } },
	{ "Units", { { .items = { "unit" }, .n = 1 }, CALLS_NONE } },
	{ "Files", { .identity = CALLS_BY_FILE } },
};

int view_stack_push(struct view_stack *stack, enum view_kind kind, const char *subject,
		    json_t *labels)
{
	json_auto_t *all = stack->n ? json_copy(current_view(stack)->labels) : json_object();
	CLEANUP(free) char *copy = subject ? strdup(subject) : NULL;
	if (!all || (subject && !copy) || (labels && json_object_update(all, labels) < 0))
		return -ENOMEM;
	if (stack->n == MAX_VIEWS)
		view_stack_pop(stack);
	stack->views[stack->n++] = (struct view){
		.kind = kind, .by = &tabs[0].by, .labels = TAKE(all), .subject = TAKE(copy)
	};
	return 0;
}

void view_stack_pop(struct view_stack *stack)
{
	json_decref(current_view(stack)->labels);
	free(current_view(stack)->subject);
	stack->n--;
}

void view_stack_choose_tab(struct view_stack *stack, size_t tab)
{
	while (current_view(stack)->kind != VIEW_LIST || current_view(stack)->subject)
		view_stack_pop(stack);
	struct view *view = current_view(stack);
	*view = (struct view){ .by = &tabs[tab].by, .labels = view->labels };
}

static bool is_alike(const struct grouping *a, const struct grouping *b)
{
	bool is_same = a->identity == b->identity && a->labels.n == b->labels.n;
	for (size_t i = 0; is_same && i < a->labels.n; i++)
		is_same = lists_key(&b->labels, a->labels.items[i]);
	return is_same;
}

size_t view_stack_tab(const struct view_stack *stack)
{
	const struct view *view = &stack->views[stack->n - 1];
	while (view->kind != VIEW_LIST)
		view--;
	size_t tab = 0;
	while (tab < N_TABS && !is_alike(view->by, &tabs[tab].by))
		tab++;
	return tab;
}

bool view_needs_threads(const struct view *view)
{
	const char *key;
	json_t *value;
	json_object_foreach(view->labels, key, value)
		if (keys_need_threads(&(struct key_list){ .items = { key }, .n = 1 }))
			return true;
	return keys_need_threads(&view->by->labels);
}

void view_stack_release_cleanup(struct view_stack *stack)
{
	while (stack->n)
		view_stack_pop(stack);
}
