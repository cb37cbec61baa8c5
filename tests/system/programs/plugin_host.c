/* Runs code from other files. A scene's operands say which. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "scene.h"

static char **operands;

FUNCTION void call(void *library)
{
	MUST(library);
	((void (*)(int))dlsym(library, "enter"))(BURN_MS);
}

/* LIBRARY: it lives on after the library has gone. */
FUNCTION void unloads(void)
{
	void *library = dlopen(operands[0], RTLD_NOW);
	call(library);
	dlclose(library);
	raise(SIGSTOP);
}

/* LIBRARY: it stops between loading and calling it. */
FUNCTION void pauses(void)
{
	void *library = dlopen(operands[0], RTLD_NOW);
	raise(SIGSTOP);
	call(library);
}

/* Maps the code of the library at @start in the file, and returns its entry point. */
FUNCTION void *map_member(int fd, off_t start)
{
	Elf64_Ehdr header;
	MUST(pread(fd, &header, sizeof(header), start) == sizeof(header));
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;
		MUST(pread(fd, &segment, sizeof(segment),
			   start + header.e_phoff + i * sizeof(segment)) == sizeof(segment));
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		size_t skip = segment.p_offset % 4096;
		char *code = mmap(NULL, skip + segment.p_filesz, PROT_READ | PROT_EXEC, MAP_PRIVATE,
				  fd, start + segment.p_offset - skip);
		MUST(code != MAP_FAILED);
		return code + skip + header.e_entry - segment.p_vaddr;
	}
	errx(1, "no code");
}

/* ARCHIVE OFFSET OFFSET: two builds of member.c. With STOP, it stops once they are mapped. */
FUNCTION void members(void)
{
	int fd = open(operands[0], O_RDONLY);
	void (*entries[2])(void (*)(int), int);
	for (int i = 0; i < 2; i++)
		entries[i] = map_member(fd, atol(operands[1 + i]));
	close(fd);
	if (getenv("STOP"))
		raise(SIGSTOP);
	for (int i = 0; i < 2; i++)
		entries[i](burn, BURN_MS);
}

int main(int argc, char **argv)
{
	operands = argv + 2;
	SCENE(unloads);
	SCENE(pauses);
	SCENE(members);
	return 2;
}
