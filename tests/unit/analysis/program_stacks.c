/* What --frames program makes of each runtime's stacks. */
#include "analysis/runtimes/program_stacks.h"

#include "analysis/functions/patterns.h"
#include "scene.h"

#define PYTHON "/usr/bin/python3.11"
#define JVM "/usr/lib/jvm/lib/server/libjvm.so"
#define NODE "/usr/bin/node"
#define GC COLLECTION_NAME

static struct profile *profile;
static struct hidden_frames hidden;

static int set_up(UNUSED void **state)
{
	profile = profile_new();
	hidden = (struct hidden_frames){ 0 };
	return profile ? 0 : -1;
}

static int tear_down(UNUSED void **state)
{
	profile_free(profile);
	hidden_frames_release_cleanup(&hidden);
	return 0;
}

/*
 * NAME[@FILE], with no name if it starts "0x". "p:" before it is interpreted, "j:" JIT, "i:"
 * inlined and "k:" the kernel's. "g:" stands for unread frames, and "v:" is of an unknown version.
 */
static uint32_t add_frame(char *text, const char *usual_file)
{
	if (*text == '!')
		return profile_add_truncation(profile, text + 1);
	int mark = text[0] && text[1] == ':' ? *text : 0;
	text += mark ? 2 : 0;
	struct profile_frame frame = { .flags = strncmp(text, "0x", 2) == 0 ? FRAME_UNNAMED : 0 };
	frame.name = profile_add_string(profile, strsep(&text, "@"));
	frame.kind = mark == 'p'   ? FRAME_INTERPRETED
		     : mark == 'j' ? FRAME_JIT
		     : mark == 'i' ? FRAME_INLINED
		     : mark == 'k' ? FRAME_KERNEL
				   : FRAME_NATIVE;
	frame_set_gap(&frame, mark == 'g'   ? GAP_FRAMES_UNREAD
			      : mark == 'v' ? GAP_UNKNOWN_VERSION
					    : GAP_NONE);
	bool has_file = mark != 'p' && mark != 'j' && mark != 'k';
	frame.file = profile_add_file(profile, text ?: has_file ? usual_file : "", "");
	return profile_add_frame(profile, &frame);
}

/* One sample in "root;...;leaf". Its native frames are in @file unless they say otherwise. */
static void add(const char *file, const char *frames)
{
	struct profile_sample sample = { .weight = PERIOD_NS, .count = 1 };
	for (char *rest = strdupa(frames), *text; (text = strsep(&rest, ";"));)
		sample.stack = profile_add_node(profile, sample.stack, add_frame(text, file));
	assert_int_equal(ARRAY_PUSH(&profile->samples, sample), 0);
}

static void hide(void)
{
	size_t n_samples = profile->samples.n;
	assert_int_equal(hide_runtime_frames(profile, &hidden), 0);
	assert_int_equal(profile->samples.n, n_samples);
}

static void expect_stack(size_t sample, const char *wanted)
{
	char text[1024] = "", rest[1024];
	for (uint32_t id = profile->samples.items[sample].stack; id;
	     id = profile->nodes.items[id].parent) {
		memcpy(rest, text, sizeof(rest));
		assert_true(snprintf(text, sizeof(text), "%s%s%s",
				     profile_string(profile, stack_leaf(profile, id)->name),
				     *rest ? ";" : "", rest) < (int)sizeof(text));
	}
	assert_string_equal(text, wanted);
}

static void expect(const char *file, const char *frames, const char *wanted)
{
	tear_down(NULL);
	set_up(NULL);
	add(file, frames);
	hide();
	expect_stack(0, wanted);
}

static void a_runtimes_frames_count_in_the_programs_function(UNUSED void **state)
{
	expect(PYTHON,
	       "_start;__libc_start_main@libc.so.6;Py_RunMain;0x10;p:main;list_sort;p:key;0x20;long_add",
	       "_start;__libc_start_main;main;key");
	expect("/lib/libpython3.13.so.1.0",
	       "_start@/bin/gdb;main@/bin/gdb;PyEval_EvalCode;p:f;long_add", "_start;main;f");
	expect(JVM,
	       "clone3@libc.so.6;JavaMain@libjli.so;JavaCalls::call_helper;j:call_stub@[hotspot];p:Cart.total;j:itable stub@[hotspot]",
	       "clone3;Cart.total");
	expect(NODE,
	       "_start;node::Start;Builtins_JSEntry;p:f;j:RegExp@[v8];v8::internal::Runtime_X;std::sort",
	       "_start;f");
	expect("/lib/libnode.so.108", "_start@/bin/node;0x10;j:JS:*f;0x20", "_start;JS:*f");
	expect(PYTHON, "!no-rule;p:f;long_add", "[truncated];f");
}

static void libraries_and_the_kernel_stay(UNUSED void **state)
{
	expect(PYTHON,
	       "_start;p:f;0x10;array_add@/numpy/_umath.cpython-311.so;PyObject_Malloc;malloc@libc.so.6;k:fault",
	       "_start;f;array_add;malloc;fault");
	expect(PYTHON, "_start;p:f;cfunction_call;zlib_compress;deflate;longest_match",
	       "_start;f;zlib_compress;deflate");
	expect(JVM, "clone3@libc.so.6;p:f;Java_deflate@libzip.so;jni_GetByteArray",
	       "clone3;f;Java_deflate");
	expect(NODE, "_start;node::Start;uv_run;p:f;node::crypto::Hash::Update;SHA512_Update;0x10",
	       "_start;uv_run;f;SHA512_Update");
}

static void a_stack_with_no_function_of_the_program_is_whole(UNUSED void **state)
{
	add(PYTHON, "_start;Py_RunMain;Py_FinalizeEx;free@libc.so.6");
	add(PYTHON, "_start;Py_RunMain");
	add(PYTHON, "_start;Py_RunMain;p:f");
	add("/bin/server", "runtime.goexit;main.f;runtime.mallocgc;gc_collect");
	add("/lib/libpython3.10.so",
	    "_start@/bin/python;v:Py_RunMain;v:_PyEval_EvalFrameDefault;v:long_add");
	hide();
	expect_stack(0, "_start;Py_RunMain;Py_FinalizeEx;free");
	expect_stack(1, "_start;Py_RunMain");
	expect_stack(2, "_start;f");
	expect_stack(3, "runtime.goexit;main.f;runtime.mallocgc;gc_collect");
	expect_stack(4, "_start;Py_RunMain;_PyEval_EvalFrameDefault;long_add");
}

static void a_frame_that_stands_for_missing_ones_stays(UNUSED void **state)
{
	expect(PYTHON, "_start;p:f;0x10;g:_PyEval_EvalFrameDefault;long_add",
	       "_start;f;_PyEval_EvalFrameDefault");
	expect(NODE, "_start;v:Builtins_JSEntry;j:JS:f;v:Builtins_Add", "_start;JS:f");
}

static void collection_and_compilation_are_one_frame_each(UNUSED void **state)
{
	expect(PYTHON,
	       "_start;p:f;_Py_RunGC;gc_collect_main.lto_priv.0;qsort@libc.so.6;gc_collect;visit",
	       "_start;f;" GC ";qsort");
	expect(PYTHON, "_start;p:f;gc_collect;slot_tp_finalize;p:__del__;gc_collect",
	       "_start;f;" GC ";__del__;" GC);
	expect(PYTHON, "_start;p:f;Py_CompileStringObject;_PyAST_Compile;0x10;gc_collect_main",
	       "_start;f;[compilation];" GC);
	expect(JVM,
	       "clone3@libc.so.6;Thread::call_run;WorkerThread::run;G1Task::work;memset@libc.so.6",
	       "clone3;" GC ";memset");
	expect(JVM, "clone3@libc.so.6;VMThread::run;VM_G1CollectForAllocation::doit", "clone3;" GC);
	expect(JVM, "clone3@libc.so.6;VMThread::run;VM_ThreadDump::doit",
	       "clone3;VMThread::run;VM_ThreadDump::doit");
	expect(JVM,
	       "clone3@libc.so.6;JavaThread::run;CompileBroker::compiler_thread_loop;Compile::Optimize",
	       "clone3;[compilation]");
	expect(NODE, "_start;p:f;Builtins_CEntry;v8::internal::Heap::CollectGarbage;0x10",
	       "_start;f;" GC);
	expect(NODE, "clone3@libc.so.6;node::Worker;v8::internal::maglev::MaglevCompiler::Compile",
	       "clone3;[compilation]");
	expect(NODE, "_start;node::builtins::BuiltinLoader::CompileAndCall;p:f", "_start;f");
}

static void an_inlined_frame_goes_with_its_holder(UNUSED void **state)
{
	expect(NODE, "_start;p:f;v8::internal::Add;i:load;uv_write;i:std::min",
	       "_start;f;uv_write;std::min");
	expect(PYTHON, "_start;p:f;_Py_HandlePending;i:_Py_RunGC;i:visit", "_start;f;" GC);
}

static void a_renamed_executable_is_known_by_its_entry(UNUSED void **state)
{
	expect("/opt/worker", "_start;Py_RunMain;p:f;long_add", "_start;f");
	expect("/opt/game", "_start;tick;p:f;draw", "_start;tick;f;draw");
}

static void a_stripped_collector_is_found_by_its_callers(UNUSED void **state)
{
	add(PYTHON, "_start;p:f;_PyObject_GC_New;0x10;0x20;0x30;0x31");
	add(PYTHON, "_start;p:g;0x40;0x10;0x20");
	add(PYTHON, "_start;p:f;_PyObject_GC_New;0x10");
	hide();
	expect_stack(0, "_start;f;" GC);
	expect_stack(1, "_start;g;" GC);
	expect_stack(2, "_start;f");
}

static void what_only_looks_like_a_collector_is_none(UNUSED void **state)
{
	/* tracemalloc's hooks */
	add(PYTHON, "_start;p:f;PyList_New;0x10;0x11;0x12;0x13");
	add(PYTHON, "_start;p:f;PyList_New;0x10;0x11;PyThread_acquire_lock");
	/* A new arena */
	add(PYTHON, "_start;p:f;PyList_New;0x20;0x21;0x22");
	/* A version whose allocators never collect */
	add("/bin/python3.12", "_start;p:f;PyList_New;0x30;0x31;0x32;0x33");
	hide();
	for (size_t i = 0; i < profile->samples.n; i++)
		expect_stack(i, "_start;f");
}

static void what_was_hidden_is_told(UNUSED void **state)
{
	add(PYTHON, "_start;Py_RunMain;p:f;long_add");
	add(PYTHON, "_start;Py_RunMain;p:g;long_add;malloc@libc.so.6");
	add(PYTHON, "_start;Py_RunMain;Py_FinalizeEx");
	hide();
	assert_int_equal(hidden.n_samples, 1);
	assert_int_equal(hidden.names.n, 2);
	assert_string_equal(profile_string(profile, hidden.names.items[0]), "long_add");
	assert_string_equal(profile_string(profile, hidden.names.items[1]), "Py_RunMain");
}

static void patterns_see_the_names_of_a_runtimes_work(UNUSED void **state)
{
	add(PYTHON, "_start;p:alloc;gc_collect_main;visit");
	add(PYTHON, "_start;p:alloc;long_add");
	add(PYTHON, "_start;p:alloc;_PyAST_Compile;gc_collect_main");
	struct patterns patterns = { .focus = { (char *[]){ GC }, .n = 1 },
				     .ignore = { (char *[]){ "compilation" }, .n = 1 } };
	struct error error;
	assert_int_equal(apply_patterns(&patterns, profile, profile, &error), 0);
	assert_int_equal(profile->samples.n, 1);
	expect_stack(0, "_start;alloc;gc_collect_main;visit");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_runtimes_frames_count_in_the_programs_function),
		TEST(libraries_and_the_kernel_stay),
		TEST(a_stack_with_no_function_of_the_program_is_whole),
		TEST(a_frame_that_stands_for_missing_ones_stays),
		TEST(collection_and_compilation_are_one_frame_each),
		TEST(an_inlined_frame_goes_with_its_holder),
		TEST(a_renamed_executable_is_known_by_its_entry),
		TEST(a_stripped_collector_is_found_by_its_callers),
		TEST(what_only_looks_like_a_collector_is_none),
		TEST(what_was_hidden_is_told),
		TEST(patterns_see_the_names_of_a_runtimes_work),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
