#include "analysis/call_graph.h"

static void cost_add(struct cost *sum, struct cost cost)
{
	sum->weight += cost.weight;
	sum->count += cost.count;
}

static int add_call(struct call_graph *graph, struct call call, struct cost cost)
{
	int id = PUSH_IF_NEW(&graph->call_costs, INTERN(&graph->calls, &call), (struct cost){ 0 });
	if (id < 0)
		return id;
	cost_add(&graph->call_costs.items[id], cost);
	return 0;
}

int call_graph_build(const struct profile *profile, const bool *is_kept, struct call_graph *ret)
{
	const struct profile_node *nodes = profile->nodes.items;
	CLEANUP(free) struct cost *totals = calloc(profile->nodes.n, sizeof(*totals));
	CLEANUP(free) uint32_t *kept = calloc(profile->nodes.n, sizeof(*kept)); /* nearest node */
	ret->self = calloc(profile->frames.n, sizeof(*ret->self));
	if (!totals || !kept || !ret->self)
		return -ENOMEM;

	for (size_t id = 1; id < profile->nodes.n; id++)
		kept[id] = !is_kept || is_kept[nodes[id].frame] ? id : kept[nodes[id].parent];
	ARRAY_FOR_EACH(sample, &profile->samples) {
		struct cost cost = { sample->weight, sample->count };
		cost_add(&totals[kept[sample->stack]], cost);
		cost_add(&ret->self[nodes[kept[sample->stack]].frame], cost);
	}
	for (size_t id = profile->nodes.n - 1; id > 0; id--) {
		uint32_t caller = kept[nodes[id].parent];
		if (!totals[id].count || !caller)
			continue;
		cost_add(&totals[caller], totals[id]);
		if (add_call(ret, (struct call){ nodes[caller].frame, nodes[id].frame },
			     totals[id]) < 0)
			return -ENOMEM;
	}
	return 0;
}

void call_graph_release_cleanup(struct call_graph *graph)
{
	free(graph->self);
	INTERNED_RELEASE(&graph->calls);
	ARRAY_RELEASE(&graph->call_costs);
}
