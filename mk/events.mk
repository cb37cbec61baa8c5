# What applications use: the header, its pkg-config file, and the heap library.

SOURCE_DIRECTORIES += include
SOURCE_FLAGS += -Iinclude
FUZZED_thread_labels := daemon/profd/worker/thread_labels.c
HEAP_LIBRARY := $(BUILD)/libprofd-heap.so

all: $(HEAP_LIBRARY)

# It runs inside other programs, so it has no sanitizer. C++ exceptions pass through it, and the
# compiler must not turn one allocating function into a call of another.
$(HEAP_LIBRARY): $(wildcard daemon/preload/*) include/profd.h
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -fexceptions -fno-builtin \
		$(LDFLAGS) -shared -Wl,-z,relro,-z,now,-z,noexecstack,-z,nodelete -o $@ $(filter %.c,$^)

.PHONY: install-events uninstall-events
install: install-events
uninstall: uninstall-events

install-events: $(HEAP_LIBRARY)
	install -D -m 644 $(HEAP_LIBRARY) "$(ROOT)/lib/profd/libprofd-heap.so"
	install -D -m 644 include/profd.h "$(ROOT)/include/profd.h"
	install -D -m 644 include/profd.pc.in "$(ROOT)/share/pkgconfig/profd.pc"
	sed -i 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' "$(ROOT)/share/pkgconfig/profd.pc"

uninstall-events:
	rm -f "$(ROOT)/lib/profd/libprofd-heap.so" "$(ROOT)/include/profd.h" "$(ROOT)/share/pkgconfig/profd.pc"
	test ! -d "$(ROOT)/lib/profd" || rmdir --ignore-fail-on-non-empty "$(ROOT)/lib/profd"

# Its own process, because bench.py has the kernel time every BPF program, which slows them.
.PHONY: bench-events
bench-events: all
	@python3 tests/bench/events.py $(BUILD)

ifeq ($(BENCH),)
bench: | bench-events
endif
