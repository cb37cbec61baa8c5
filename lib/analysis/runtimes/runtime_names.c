#include "analysis/runtimes/runtime_names.h"

#include <fnmatch.h>
#include <string.h>

#define GLOBS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define V8 "v8::internal::"

/* A function's pattern ends in a star for the sake of ".cold", ".lto_priv.0" and parameters. */
/* clang-format off */
const struct runtime_names runtime_names[] = {
	{
		/* CPython */
		.files = GLOBS("python", "python[0-9]*", "libpython[0-9]*"),
		.entry = "Py_RunMain",
		.own = GLOBS("*"),
		/* Builds differ in which modules, and which of their libraries, are linked in. */
		.libraries = GLOBS(
			"_sre_*", "sre_*", "_json_*", "scan_once_*", "encoder_listencode_*",
			"_pickle_*", "_struct_*", "csv_*", "binascii_*", "math_*",
			"zlib_*", "deflate*", "inflate*", "crc32*", "adler32*",
			"_bz2_*", "BZ2_*", "_lzma_*", "lzma_*", "_zstd_*", "ZSTD_*",
			"_ssl_*", "_hashlib_*", "SSL_*", "EVP_*", "*Hacl_*",
			"pysqlite_*", "sqlite3*", "pyexpat_*", "_elementtree_*", "*XML_*",
			"mpd_*", "ffi_*"),
		.collection = GLOBS("gc_collect*", "PyGC_Collect*", "_PyGC_Collect*", "_Py_RunGC*"),
		.compilation = GLOBS(
			"Py_CompileString*", "_PyAST_Compile*", "_PyParser_ASTFrom*",
			"_PyPegen_run_parser*", "_PyOptimizer_Optimize*", "_PyJIT_Compile*"),
		.clues = {
			/* Later versions collect between instructions. */
			.files = GLOBS("*python3.11*"),
			.triggers = GLOBS("_PyObject_GC_New*", "PyType_GenericAlloc", "PyList_New",
					  "PyTuple_New", "PyDict_New"),
			.memory_callees = GLOBS("malloc", "calloc", "*mmap*", "*clock_gettime",
						"PyThread_*", "pthread_?etspecific",
						"_Py_hashtable_*"),
		},
	},
	{
		/* Perl */
		.files = GLOBS("perl", "perl5*", "libperl.so*"),
		.entry = "perl_run",
		.own = GLOBS("*"),
		/* Its patterns, which are where many programs spend their time. */
		.libraries = GLOBS("Perl_regexec_flags*", "Perl_re_intuit_start*"),
		.compilation = GLOBS("Perl_re_op_compile*"),
	},
	{
		/* PHP */
		.files = GLOBS("php", "php[0-9]*", "php-fpm*", "php-cgi*", "libphp*", "opcache.so"),
		.entry = "zend_execute",
		.own = GLOBS("*"),
		.libraries = GLOBS("pcre2_*", "php_pcre2_*", "timelib_*", "mbfl_*", "lxb_*", "gdImage*"),
		.collection = GLOBS("zend_gc_collect_cycles*"),
		.compilation = GLOBS("compile_file*", "compile_string*", "zend_optimize_script*",
				     "zend_jit_compile_*", "zend_jit_op_array*", "zend_jit_script*"),
	},
	{
		/* CRuby */
		.files = GLOBS("ruby", "ruby[0-9]*", "libruby*"),
		.entry = "ruby_run_node",
		.own = GLOBS("*"),
		.collection = GLOBS("garbage_collect*", "gc_start*", "gc_continue*", "gc_rest*",
				    "gc_marks*", "gc_sweep*", "rb_gc", "rb_gc_start"),
		.compilation = GLOBS("yycompile*", "pm_parse_process*", "rb_iseq_new_with_opt*",
				     "pm_iseq_new_with_opt*", "rb_yjit_compile_iseq*", "*_stub_hit*",
				     "rb_zjit_compile_iseq*"),
	},
	{
		/* HotSpot, its launcher and its stubs */
		.files = GLOBS("libjvm.so*", "libjli.so*", "java", "\\[hotspot]"),
		.own = GLOBS("*"),
		.collection = GLOBS(
			/* Its threads */
			"Concurrent*Thread::run*", "GCTaskThread::run*", "*GangWorker::*",
			"WorkerThread::run*", "G1StringDedupThread::run*",
			/* Its pauses, which the VM's thread runs */
			"VM_*Collect*", "VM_G1*", "VM_ParallelGC*", "VM_CMS_*", "VM_CGC_*",
			"VM_Shenandoah*", "VM_[XZ][A-Z]*", "VM_GC_Operation::*",
			/* What those may end by jumping to, and where a Java thread waits or helps */
			"*Heap::collect", "*Heap::collect[_(]*", "*Heap::do_*collection*",
			"*Heap::satisfy_failed_*", "PSScavenge::invoke*", "PSParallelCompact::invoke*",
			"G1RemSet::refine_card*"),
		.compilation = GLOBS("CompileBroker::compiler_thread_loop*",
				     "CompileBroker::invoke_compiler_on_method*",
				     "CompileBroker::compile_method*"),
	},
	{
		/* Node with V8. It holds too many libraries to list, so its own names are listed. */
		.files = GLOBS("node", "nodejs", "libnode.so*", "\\[v8]"),
		.entry = "node::Start",
		.own = GLOBS(
			"v8::*", "v8_*", "v8impl::*", "Builtins_*", "cppgc::*", "heap::base::*",
			"unibrow::*", "PushAllRegistersAndIterateStack", "node::*", "node_*", "napi_*",
			"ncrypto::*", "main", "std::*", "__gnu_cxx::*", "absl::*", "*thunk to v8*",
			"*thunk to node::*", "*@plt"),
		.collection = GLOBS(
			V8 "Heap::Collect*Garbage*", V8 "Heap::PerformGarbageCollection*",
			V8 "Heap::*IncrementalMarking*", V8 "Heap::Ensure*SweepingCompleted*",
			V8 "IncrementalMarking::Step*", V8 "IncrementalMarking::Advance*",
			V8 "IncrementalMarkingJob::*", V8 "ConcurrentMarking::*", V8 "Scavenge*",
			V8 "MarkCompactCollector::*", V8 "MinorMark*Collector::*", V8 "MinorGCJob::*",
			V8 "YoungGenerationMarking*", V8 "Sweeper::*", V8 "ArrayBufferSweeper::Sweep*",
			V8 "PageEvacuationJob::*", V8 "PointersUpdatingJob::*",
			V8 "*::ParallelClearingJob::*", V8 "*::ParallelWeakHandlesProcessor<*",
			V8 "MemoryAllocator::Unmapper::*", V8 "MemoryPool::Release*",
			"cppgc::internal::*Concurrent*Task::*"),
		.compilation = GLOBS(
			V8 "Compiler::*", V8 "Runtime_Compile*", V8 "compiler::*", V8 "maglev::*",
			V8 "baseline::*", V8 "OptimizingCompile*", V8 "LazyCompileDispatcher::*",
			V8 "BackgroundCompileTask::*", V8 "RegExpImpl::Compile*",
			V8 "wasm::*::BackgroundCompileJob::*", V8 "wasm::WasmCompilationUnit::*",
			V8 "wasm::CompileLazy*"),
	},
	{
		/* .NET, its hosts and its stubs. Only their debug files name the last two kinds. */
		.files = GLOBS("libcoreclr.so", "libclrjit.so", "libclrgc*.so", "libhostfxr.so",
			       "libhostpolicy.so", "dotnet", "\\[dotnet]"),
		.entry = "coreclr_execute_assembly",
		.own = GLOBS("*"),
		.collection = GLOBS("???::GCHeap::GarbageCollect*", "???::gc_heap::garbage_collect*",
				    "???::gc_heap::*gc_thread_function*"),
		.compilation = GLOBS("CILJit::compileMethod*"),
	},
	{ 0 },
};
/* clang-format on */

bool globs_match(globs patterns, const char *text)
{
	for (; patterns && *patterns; patterns++) {
		/* fnmatch() converts both to wide characters before it looks at the first. */
		char first = **patterns;
		if ((first == *text || strchr("*?[\\", first)) && fnmatch(*patterns, text, 0) == 0)
			return true;
	}
	return false;
}
