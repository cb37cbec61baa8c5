#include "proc/program_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/reader.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define DIGITS "0123456789"

/*
 * Only options that are known to leave the next operand a script are here. So those that bring code
 * or read it from standard input are not, and neither is one that a later release adds.
 */
static const struct interpreter {
	const char *const *names; /* a version may follow */
	/* Patterns of whole arguments, tried in this order. */
	const char *const *refused;
	const char *const *before_name;
	const char *const *alone;
	const char *const *with_next;
	/* Letters, which may be run together. */
	const char *flags;
	const char *with_value;	    /* the rest of the argument, or else the next */
	const char *with_rest;	    /* never the next */
	const char *naming;	    /* the value is the program */
	bool is_shell;		    /* '+' begins options too, and a value is always the next */
	const char *const *scripts; /* patterns, if other operands are commands */
} interpreters[] = {
	{ LIST("python", "pypy"), .with_next = LIST("--check-hash-based-pycs"),
	  .flags = "bBdEiIOPqRsStuvx3", .with_value = "WX", .naming = "m" },
	{ LIST("java"), .refused = LIST("@*", "--module=*"), .before_name = LIST("-m", "--module"),
	  .alone =
		  LIST("-jar", "-D*", "-X*", "--*=*", "-agentlib:*", "-agentpath:*", "-javaagent:*",
		       "-verbose*", "-splash:*", "-server", "-client", "-d64", "-[ed]a", "-[ed]a:*",
		       "-[ed]sa", "-enable*assertions*", "-disable*assertions*", "-noverify",
		       "-showversion", "--show-version", "--enable-preview", "-m[sx][0-9]*"),
	  .with_next = LIST("-cp", "-classpath", "--class-path", "-p", "--module-path",
			    "--upgrade-module-path", "--add-modules", "--add-opens",
			    "--add-exports", "--add-reads", "--limit-modules", "--patch-module",
			    "--enable-native-access", "--source") },
	{ LIST("node", "nodejs"), .refused = LIST("--eval*", "--print*", "--run*"),
	  .alone = LIST("--*=*", "--no-*", "--inspect", "--inspect-brk", "--inspect-wait",
			"--enable-source-maps", "--expose[-_]gc", "--expose[-_]internals",
			"--harmony", "--jitless", "--perf[-_]basic[-_]prof*", "--perf[-_]prof",
			"--interpreted[-_]frames[-_]native[-_]stack", "--preserve-symlinks*",
			"--trace-warnings", "--trace-deprecation", "--trace-uncaught",
			"--trace[-_]gc", "--abort-on-uncaught-exception", "--use-openssl-ca",
			"--openssl-legacy-provider", "--experimental-modules",
			"--experimental-vm-modules", "--experimental-strip-types", "--watch",
			"--cpu-prof", "--heap-prof", "--prof"),
	  .with_next = LIST("-r", "--require", "--import", "--loader", "--experimental-loader",
			    "-C", "--conditions", "--env-file", "--title") },
	{ LIST("ruby"),
	  .alone = LIST("-W:*", "--enable[-=]*", "--disable[-=]*", "--*jit", "--*jit-*=*",
			"--encoding=*", "--verbose"),
	  .with_next = LIST("--enable", "--disable", "--encoding"), .flags = "adlnpsSUvwW" DIGITS,
	  .with_value = "CEIr", .with_rest = "Fi" },
	/* In "-pie" the code was meant for -e, and is taken for the script. */
	{ LIST("perl"), .refused = LIST("-*ie"), .flags = "acflnpsStTUwWX" DIGITS,
	  .with_value = "I", .with_rest = "CFimM" },
	{ LIST("php"), .refused = LIST("--"), .alone = LIST("--no-php-ini"),
	  .with_next = LIST("--define", "--php-ini"), .flags = "CeHnq", .with_value = "cdz",
	  .naming = "f" },
	{ LIST("dotnet"), .alone = LIST("exec"),
	  .with_next = LIST("--additionalprobingpath", "--additional-deps", "--depsfile",
			    "--runtimeconfig", "--fx-version", "--roll-forward"),
	  .scripts = LIST("*.dll", "*.exe") },
	{ LIST("sh", "dash", "ash", "zsh", "mksh"), .alone = LIST("--login", "--posix"),
	  .flags = "aefhilmnpruvxCE", .with_value = "o", .is_shell = true },
	{ LIST("bash"), .alone = LIST("--login", "--noprofile", "--norc", "--posix", "--verbose"),
	  .with_next = LIST("--rcfile", "--init-file"), .flags = "aefhilmnpruvxBCEHP",
	  .with_value = "oO", .is_shell = true },
	/* It runs an operand that names no file as a command. */
	{ LIST("ksh"), .flags = "aefhlmnpruvx", .with_value = "o", .is_shell = true,
	  .refused = LIST("*[!A-Za-z0-9_./+-]*") },
	{ LIST("csh", "tcsh"), .flags = "efvx" },
	{ LIST("fish"), .flags = "lN" },
};

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static bool matches(const char *const *patterns, const char *text)
{
	for (; patterns && *patterns; patterns++)
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	return false;
}

static bool has_letter(const char *letters, char letter)
{
	return letters && strchr(letters, letter);
}

/* As in python3.13t, it may end with the kind of build. */
static bool is_version(const char *text)
{
	size_t length = strspn(text, DIGITS ".");
	return !text[length + (length ? strspn(text + length, "dmt") : 0)];
}

static const struct interpreter *find_interpreter(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		for (const char *const *known = interpreters[i].names; *known; known++)
			if (strncmp(name, *known, strlen(*known)) == 0 &&
			    is_version(name + strlen(*known)))
				return &interpreters[i];
	return NULL;
}

/* "" after the last whole one. */
static const char *next_argument(struct reader *arguments)
{
	const char *argument = reader_string(arguments);
	return arguments->failed ? "" : argument;
}

/* Returns the program if @letters name it, "" if they are not understood, and else NULL. */
static const char *read_letters(const struct interpreter *interpreter, const char *letters,
				struct reader *arguments)
{
	/* Perl takes what follows a space for further options. */
	if (!*letters || strpbrk(letters, " \t\n\r\f\v"))
		return "";
	for (; *letters; letters++) {
		const char *rest = letters + 1;
		if (has_letter(interpreter->naming, *letters))
			return *rest ? rest : next_argument(arguments);
		if (has_letter(interpreter->with_rest, *letters))
			return NULL;
		if (has_letter(interpreter->with_value, *letters)) {
			if (!*rest)
				next_argument(arguments);
			return *rest && interpreter->is_shell ? "" : NULL;
		}
		if (!has_letter(interpreter->flags, *letters))
			return "";
	}
	return NULL;
}

/* "" if there is none for certain. */
static const char *find_script(const struct interpreter *interpreter, struct reader *arguments)
{
	const char *script = NULL;
	while (!script) {
		const char *argument = next_argument(arguments);
		if (matches(interpreter->refused, argument))
			script = "";
		else if (strcmp(argument, "--") == 0 || matches(interpreter->before_name, argument))
			script = next_argument(arguments);
		else if (matches(interpreter->alone, argument))
			continue;
		else if (matches(interpreter->with_next, argument))
			next_argument(arguments);
		else if (*argument == '-' || (*argument == '+' && interpreter->is_shell))
			script = read_letters(interpreter, argument + 1, arguments);
		else
			script = argument;
	}
	/* It looks like code whose option was forgotten. */
	if (strpbrk(script, "\"'`;=$|&<>(") || strstr(script, " -") || strstr(script, "://"))
		return "";
	return !interpreter->scripts || matches(interpreter->scripts, script) ? script : "";
}

/* A descriptor's number, "exe" or "stdin" would say nothing. */
static bool names_a_file(const char *path)
{
	const char *name = base_name(path);
	for (const char *letter = name; *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			return false;
	return name[strspn(name, ".")] && !strchr("- ", *name) &&
	       !matches(LIST("/proc/*/exe", "/proc/*/fd/*", "/dev/fd/*", "/dev/stdin"), path);
}

void program_name(const struct command *command, char ret[PROGRAM_NAME_SIZE])
{
	/* The path is what was typed: "cc" and not the end of its links, and a script with "#!". */
	const char *name = names_a_file(command->path) ? base_name(command->path) : command->file;
	const struct interpreter *interpreter = find_interpreter(name);
	struct reader arguments = reader_over(command->arguments, command->size);
	/* A title begins where the first argument was. */
	if (interpreter && interpreter == find_interpreter(base_name(next_argument(&arguments)))) {
		const char *script = find_script(interpreter, &arguments);
		name = names_a_file(script) ? base_name(script) : name;
	}
	snprintf(ret, PROGRAM_NAME_SIZE, "%s", name);
}

void program_arguments(const struct command *command, char ret[ARGUMENTS_SIZE])
{
	size_t length = 0;
	for (size_t i = strnlen(command->arguments, command->size) + 1;
	     i < command->size && length < ARGUMENTS_SIZE - 1; i++)
		ret[length++] =
			iscntrl((unsigned char)command->arguments[i]) ? ' ' : command->arguments[i];
	while (length && ret[length - 1] == ' ')
		length--;
	ret[length] = '\0';
}

void program_name_from_comm(const char *comm, size_t size, char ret[PROGRAM_NAME_SIZE])
{
	snprintf(ret, PROGRAM_NAME_SIZE, "%.*s", (int)size, comm);
	ret[strcspn(ret, " :/")] = '\0';
}
