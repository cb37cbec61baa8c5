#include "profctl/tui/view.h"

const struct tab tabs[N_TABS] = {
	{ "Functions", { .identity = CALLS_BY_NAME_AND_FILE } },
	{ "Processes", { { .items = { "pid", "comm" }, .n = 2 }, CALLS_NONE } },
	{ "Threads", { { .items = { "tid", "comm", "thread" }, .n = 3 }, CALLS_NONE } },
	{ "Units", { { .items = { "unit" }, .n = 1 }, CALLS_NONE } },
	{ "Files", { .identity = CALLS_BY_FILE } },
};

int trail_push(struct trail *trail, enum view_kind kind, const char *subject, json_t *labels)
{
	json_auto_t *all = trail->n ? json_copy(current_view(trail)->labels) : json_object();
	CLEANUP(free) char *copy = subject ? strdup(subject) : NULL;
	if (!all || (subject && !copy) || (labels && json_object_update(all, labels) < 0))
		return -ENOMEM;
	if (trail->n == MAX_VIEWS)
		trail_pop(trail);
	trail->views[trail->n++] = (struct view){
		.kind = kind, .by = &tabs[0].by, .labels = TAKE(all), .subject = TAKE(copy)
	};
	return 0;
}

void trail_pop(struct trail *trail)
{
	json_decref(current_view(trail)->labels);
	free(current_view(trail)->subject);
	trail->n--;
}

void trail_choose_tab(struct trail *trail, size_t tab)
{
	while (current_view(trail)->kind != VIEW_LIST || current_view(trail)->subject)
		trail_pop(trail);
	struct view *view = current_view(trail);
	*view = (struct view){ .by = &tabs[tab].by, .labels = view->labels };
}

static bool is_alike(const struct grouping *a, const struct grouping *b)
{
	bool is_same = a->identity == b->identity && a->labels.n == b->labels.n;
	for (size_t i = 0; is_same && i < a->labels.n; i++)
		is_same = lists_key(&b->labels, a->labels.items[i]);
	return is_same;
}

size_t trail_tab(const struct trail *trail)
{
	const struct view *view = &trail->views[trail->n - 1];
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
		if (keys_detail(&(struct key_list){ .items = { key }, .n = 1 }))
			return true;
	return keys_detail(&view->by->labels);
}

void trail_release_cleanup(struct trail *trail)
{
	while (trail->n)
		trail_pop(trail);
}
