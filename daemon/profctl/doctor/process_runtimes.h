/* Which runtime each process of a profile runs on, since each has remedies of its own. */
#pragma once

#include "profile/profile.h"

#define RUNTIME_JAVA "Java"
#define RUNTIME_PHP "PHP"
#define RUNTIME_RUBY "Ruby"
#define RUNTIME_NODE "Node"
#define RUNTIME_DOTNET ".NET"
#define RUNTIME_PYPY "PyPy"
#define RUNTIME_PERL "Perl"
#define RUNTIME_ERLANG "Erlang"
#define RUNTIME_LUAJIT "LuaJIT"

/* By id of the profile's labels, one of those names or "". The caller frees it, or gets NULL. */
const char **find_process_runtimes(const struct profile *profile);
