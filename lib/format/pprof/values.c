#include "format/pprof/values.h"

#include "analysis/summary.h"
#include "base/clock.h"

/* Go's, for a file that gives none. */
#define USUAL_PERIOD_NS (10 * NS_PER_MS)
#define USUAL_PERIOD_BYTES (512 * KIB)

#define SHORTEST_PERIOD_NS (100 * NS_PER_US)
#define LONGEST_PERIOD_NS (20 * NS_PER_MS)

int pprof_refuse_difference(struct input *input)
{
	return error_set(
		&input->problem, -EBADMSG,
		"it is a difference of two profiles, with negative values; compare those two with 'profctl diff'");
}

static const char *text_of(const struct pprof_values *values, uint32_t id)
{
	return profile_string(values->input->profile, id);
}

/* 0 if @unit is not one of time. */
static uint64_t ns_per(const char *unit)
{
	static const char *const units[] = { "nanoseconds", "microseconds", "milliseconds",
					     "seconds" };
	uint64_t ns = 1;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++, ns *= 1000)
		if (strcmp(unit, units[i]) == 0)
			return ns;
	return 0;
}

static int read_type(const struct pprof_tables *tables, struct reader body, struct value_type *ret)
{
	uint64_t fields[N_TYPE_FIELDS];
	if (!read_numbers(body, fields, N_TYPE_FIELDS))
		return -EBADMSG;
	int name = pprof_string(tables, fields[TYPE_NAME]);
	int unit_name = pprof_string(tables, fields[TYPE_UNIT]);
	if (name < 0 || unit_name < 0)
		return -EBADMSG;
	const char *unit = profile_string(tables->profile, unit_name);
	*ret = (struct value_type){ .name = name,
				    .unit_name = unit_name,
				    .unit = strcmp(unit, "bytes") == 0 ? UNIT_BYTES : UNIT_COUNT,
				    .scale = ns_per(unit) ?: 1 };
	if (ns_per(unit))
		ret->unit = strncmp(profile_string(tables->profile, name), EVENT_CPU,
				    strlen(EVENT_CPU)) == 0
				    ? UNIT_CPU_NS
				    : UNIT_WAIT_NS;
	return 0;
}

/* The period of Go's heap is in "space", and its values are "alloc_space" and "inuse_space". */
static void set_period(struct pprof_values *values, const struct value_type *measure,
		       uint64_t period)
{
	for (struct value_type *type = values->types; type < values->types + values->n_types;
	     type++)
		if (type->unit == measure->unit &&
		    (type->name == measure->name || type->unit != UNIT_COUNT) &&
		    period <= UINT32_MAX)
			type->period = period * measure->scale;
}

static int read_types(struct pprof_values *values, const struct pprof_tables *tables,
		      struct reader file, uint64_t period)
{
	struct value_type measure = { 0 };
	for (struct field field; next_field(&file, &field);) {
		int err = 0;
		if (field.number == PPROF_SAMPLE_TYPE && values->n_types == MAX_PPROF_TYPES)
			return error_set(&values->input->problem, -EFBIG,
					 "it has more than %d types of value", MAX_PPROF_TYPES);
		if (field.number == PPROF_SAMPLE_TYPE)
			err = read_type(tables, field.body, &values->types[values->n_types++]);
		else if (field.number == PPROF_PERIOD_TYPE)
			err = read_type(tables, field.body, &measure);
		if (err < 0)
			return err;
	}
	set_period(values, &measure, period);
	return values->n_types ? 0 : -EBADMSG;
}

static const struct value_type *find_tally(const struct pprof_values *values)
{
	for (size_t i = 0; values->n_types > 1 && i < values->n_types; i++)
		if (values->types[i].unit == UNIT_COUNT &&
		    strcmp(text_of(values, values->types[i].name), "samples") == 0)
			return &values->types[i];
	return NULL;
}

/*
 * As in pprof, the last is the default unless the file names another. But one that has a total goes
 * before one that has two parts: Go's allocs?seconds=N names none, and ends in inuse_space.
 */
static const struct value_type *find_default(const struct pprof_values *values, int name)
{
	const struct value_type *chosen = values->types + (values->tally == values->types);
	for (const struct value_type *type = chosen; type < values->types + values->n_types;
	     type++) {
		if (type == values->tally)
			continue;
		if (name > 0 && type->name == (uint32_t)name)
			return type;
		if (type->has_negatives <= chosen->has_negatives)
			chosen = type;
	}
	return chosen;
}

/* One value, in its type's unit. */
struct amount {
	uint64_t size;
	bool is_negative;
};

static int read_amounts(const struct pprof_values *values, struct reader body, struct amount *ret)
{
	size_t n = 0;
	for (struct field field; next_field(&body, &field);) {
		while (field.number == SAMPLE_VALUE && reader_left(&field.body)) {
			if (n == values->n_types)
				return -EBADMSG;
			uint64_t value = reader_uleb(&field.body);
			ret[n].is_negative = value > INT64_MAX;
			if (__builtin_mul_overflow(ret[n].is_negative ? -value : value,
						   values->types[n].scale, &ret[n].size))
				ret[n].size = UINT64_MAX;
			n++;
		}
		if (field.body.failed)
			return -EBADMSG;
	}
	return body.failed || n != values->n_types ? -EBADMSG : 0;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;
		a = b;
		b = rest;
	}
	return a;
}

/* profd's own periods vary by a tenth. */
static bool weighs_periods(uint64_t size, uint64_t n_samples, uint64_t period)
{
	double nominal = (double)n_samples * (double)period;
	return __builtin_fabs((double)size - nominal) <= nominal / 8;
}

static int survey_sample(struct pprof_values *values, struct reader body)
{
	struct amount amounts[MAX_PPROF_TYPES];
	int err = read_amounts(values, body, amounts);
	for (size_t i = 0; err == 0 && i < values->n_types; i++) {
		struct value_type *type = &values->types[i];
		/* Memory in use can shrink, and time that was spent cannot. */
		if (amounts[i].is_negative && (unit_is_time(type->unit) || type == values->tally))
			return pprof_refuse_difference(values->input);
		type->has_negatives |= amounts[i].is_negative;
		type->common_divisor =
			greatest_common_divisor(amounts[i].size, type->common_divisor);
		if (values->tally)
			type->strays_from_tally |= !weighs_periods(
				amounts[i].size, amounts[values->tally - values->types].size,
				type->period);
	}
	return err;
}

static uint64_t period_or_guess(const struct value_type *type)
{
	if (type->period || type->unit == UNIT_COUNT)
		return type->period ?: 1;
	if (type->unit == UNIT_BYTES)
		return USUAL_PERIOD_BYTES;
	return SHORTEST_PERIOD_NS <= type->common_divisor &&
			       type->common_divisor <= LONGEST_PERIOD_NS
		       ? type->common_divisor
		       : USUAL_PERIOD_NS;
}

/* 0 unless a number of samples tells a weight, as a writer of counts takes it to. */
static uint64_t event_period(const struct pprof_values *values, const struct value_type *type)
{
	uint64_t period = period_or_guess(type);
	if (values->tally && type->unit == UNIT_CPU_NS)
		return type->strays_from_tally ? 0 : period;
	return type->common_divisor % period ? 0 : period;
}

/* Events of one name are added up, so types in different units must not share one. */
static bool needs_unit_in_name(const struct pprof_values *values, const struct value_type *type)
{
	for (const struct value_type *later = type + 1; later < values->types + values->n_types;
	     later++)
		if (later->name == type->name && later->unit != type->unit)
			return true;
	return false;
}

static int add_event(struct pprof_values *values, struct value_type *type, bool for_negatives)
{
	const char *direction = for_negatives ? "-decrease" : "-increase";
	bool with_unit = needs_unit_in_name(values, type);
	CLEANUP(free) char *name = NULL;
	if (asprintf(&name, "%s%s%s%s", text_of(values, type->name), with_unit ? "/" : "",
		     with_unit ? text_of(values, type->unit_name) : "",
		     type->has_negatives ? direction : "") < 0)
		return -ENOMEM;
	int id = profile_add_event(values->input->profile, name, type->unit,
				   event_period(values, type));
	type->events[for_negatives] = id;
	return MIN(id, 0);
}

int pprof_values_prepare(struct pprof_values *values, const struct pprof_tables *tables,
			 struct reader file, const uint64_t header[N_PPROF_FIELDS])
{
	int err = read_types(values, tables, file, header[PPROF_PERIOD]);
	if (err < 0)
		return err;
	values->tally = find_tally(values);
	for (struct field field; err == 0 && next_field(&file, &field);)
		if (field.number == PPROF_SAMPLE)
			err = survey_sample(values, field.body);
	for (size_t i = 0; err == 0 && i < values->n_types; i++) {
		struct value_type *type = &values->types[i];
		if (type != values->tally)
			err = add_event(values, type, false)
				      ?: (type->has_negatives ? add_event(values, type, true) : 0);
	}
	if (err < 0)
		return err;
	const struct value_type *chosen =
		find_default(values, pprof_string(tables, header[PPROF_DEFAULT_SAMPLE_TYPE]));
	values->input->default_event = tables->profile->events.items[chosen->events[0]].name;
	return 0;
}

static uint64_t in_periods(const struct value_type *type, struct amount amount)
{
	uint64_t period = period_or_guess(type);
	return amount.size / period + (amount.size % period > (period - 1) / 2);
}

/* A number and then a size describe the same samples, as alloc_objects and alloc_space do. */
static bool starts_pair(const struct pprof_values *values, size_t i)
{
	return i + 1 < values->n_types && values->types[i].unit == UNIT_COUNT &&
	       values->types[i + 1].unit != UNIT_COUNT;
}

static uint64_t samples_behind(const struct pprof_values *values, const struct amount *amounts,
			       size_t i)
{
	const struct value_type *types = values->types;
	if (values->tally)
		return amounts[values->tally - types].size;
	if (i > 0 && starts_pair(values, i - 1))
		i--;
	uint64_t n = in_periods(&types[i], amounts[i]);
	/* Small objects are scaled up from a sample in each period, and large ones are all taken.
	 */
	if (starts_pair(values, i) && types[i + 1].period)
		return MIN(n, in_periods(&types[i + 1], amounts[i + 1]));
	return n;
}

int pprof_values_add(struct pprof_values *values, struct reader body, struct profile_sample sample)
{
	struct amount amounts[MAX_PPROF_TYPES];
	int err = read_amounts(values, body, amounts);
	for (size_t i = 0; err == 0 && i < values->n_types; i++) {
		struct value_type *type = &values->types[i];
		if (type == values->tally || !amounts[i].size)
			continue;
		uint64_t count = samples_behind(values, amounts, i);
		sample.weight = amounts[i].size;
		sample.count = MIN(MAX(count, 1), UINT32_MAX);
		sample.event = type->events[amounts[i].is_negative];
		err = input_add_sample(values->input, sample,
				       &type->totals[amounts[i].is_negative]);
	}
	return err;
}
