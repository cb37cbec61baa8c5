# What applications use: the header, its pkg-config file, and the heap library.

SOURCE_DIRECTORIES += include
SOURCE_FLAGS += -Iinclude
HEAP_LIBRARY := $(BUILD)/libprofd-heap.so

all: $(HEAP_LIBRARY)

# It runs inside other programs, so it has no sanitizer. C++ exceptions pass through it, and the
# compiler must not turn one allocating function into a call of another.
$(HEAP_LIBRARY): $(wildcard daemon/preload/*) include/profd.h
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -fexceptions -fno-builtin \
		$(LDFLAGS) -shared -Wl,-z,relro,-z,now,-z,noexecstack,-z,nodelete -o $@ $(filter %.c,$^)
