// Linked into a test build of the daemon, this makes an allocation or a disk access fail, or
// kills the daemon, when the test says so. They talk through the file that $FAULTS_FILE names,
// which holds a Plan.
#include <cjson/cJSON.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef enum { NO_FAULT, NO_MEMORY, IO_ERROR, DISK_FULL, KILLED } Fault;

typedef struct {
    atomic_int fault;
    atomic_int countdown; // the chances that pass before it strikes
    atomic_int lasting;   // whether it strikes at every chance after that too
    atomic_int strikes;
} Plan;

static Plan *plan;
static sqlite3_mem_methods sqlite_memory;

static bool strikes(Fault fault, int error_number) {
    if (!plan || plan->fault != (int)fault)
        return false;
    int left = plan->countdown--;
    if (left > 0 || (left < 0 && !plan->lasting))
        return false;
    plan->strikes++;
    errno = error_number;
    return true;
}

// The linker sends our own calls of these to the wrappers.
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return strikes(NO_MEMORY, ENOMEM) ? NULL : __real_##name arguments;                        \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *memory, size_t size), (memory, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, (const char *text), (text))

static void *sqlite_allocate(int size) {
    return strikes(NO_MEMORY, ENOMEM) ? NULL : sqlite_memory.xMalloc(size);
}

static void *sqlite_reallocate(void *memory, int size) {
    return strikes(NO_MEMORY, ENOMEM) ? NULL : sqlite_memory.xRealloc(memory, size);
}

// These take the place of the C library's for SQLite too.
ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    if (strikes(KILLED, 0))
        raise(SIGKILL);
    bool fails = strikes(IO_ERROR, EIO) || strikes(DISK_FULL, ENOSPC);
    return fails ? -1 : syscall(SYS_pwrite64, file, data, size, offset);
}

ssize_t pread64(int file, void *data, size_t size, off64_t offset) {
    return strikes(IO_ERROR, EIO) ? -1 : syscall(SYS_pread64, file, data, size, offset);
}

int fdatasync(int file) {
    if (strikes(KILLED, 0))
        raise(SIGKILL);
    return strikes(IO_ERROR, EIO) ? -1 : (int)syscall(SYS_fdatasync, file);
}

__attribute__((constructor)) static void attach(void) {
    const char *path = getenv("FAULTS_FILE");
    if (!path) // a decode worker
        return;
    int file = open(path, O_RDWR | O_CLOEXEC);
    void *memory = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        abort();
    plan = memory;
    close(file);

    cJSON_InitHooks(&(cJSON_Hooks){__wrap_malloc, free});
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods failing = sqlite_memory;
    failing.xMalloc = sqlite_allocate;
    failing.xRealloc = sqlite_reallocate;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
}
