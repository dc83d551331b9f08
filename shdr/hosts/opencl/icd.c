/* The library that OpenCL's ICD loader loads. It passes each call on to the Python function that table.py gives it.
 *
 * It uses the host's Python, or else starts one. It finds Python's stable ABI at run time, so it needs no headers, and
 * one build serves every version.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

enum { ENTRIES = 160, MOST_ARGUMENTS = 14 };
enum { GET_PLATFORM_INFO = 1, CREATE_CONTEXT = 4, CREATE_CONTEXT_FROM_TYPE = 5 };
enum { OUT_OF_RESOURCES = -5, INVALID_VALUE = -30 };

typedef intptr_t word;
typedef void Object;

/* `types` has a letter for each argument: 'u' and 'i' for 32 bits, 'e' for where an error code goes, and 'w' for any
 * other word. `fallback` is the result if Python gives none: hosts release their objects while it shuts down. */
static struct entry {
    Object *function;
    word fallback;
    char types[16];
} entries[ENTRIES] = {[CREATE_CONTEXT] = {.types = "wuwwwe"}, [CREATE_CONTEXT_FROM_TYPE] = {.types = "wwwwe"}};

/* ---- Python ---- */

#define PYTHON_FUNCTIONS(F) \
    F(int, Py_IsInitialized, void) \
    F(void, Py_InitializeEx, int) \
    F(void *, Py_DecodeLocale, const char *, size_t *) \
    F(void, Py_SetProgramName, const void *) \
    F(int, Py_AddPendingCall, int (*)(void *), void *) \
    F(void, Py_DecRef, Object *) \
    F(void *, PyEval_SaveThread, void) \
    F(int, PyGILState_Ensure, void) \
    F(void, PyGILState_Release, int) \
    F(Object *, PyImport_ImportModule, const char *) \
    F(Object *, PyObject_CallMethod, Object *, const char *, const char *, ...) \
    F(Object *, PyObject_CallObject, Object *, Object *) \
    F(Object *, PyObject_Type, Object *) \
    F(Object *, PyTuple_New, word) \
    F(int, PyTuple_SetItem, Object *, word, Object *) \
    F(Object *, PyLong_FromSize_t, size_t) \
    F(Object *, PyLong_FromSsize_t, word) \
    F(word, PyLong_AsSsize_t, Object *) \
    F(Object *, PyErr_Occurred, void) \
    F(void, PyErr_Fetch, Object **, Object **, Object **) \
    F(void, PyErr_Restore, Object *, Object *, Object *) \
    F(void, PyErr_NormalizeException, Object **, Object **, Object **) \
    F(void, PyErr_Print, void)

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
#define FIND(result, name, ...) found &= (name = dlsym(library, #name)) != NULL;
PYTHON_FUNCTIONS(DECLARE)

static int has_python, owns_python;
static _Atomic int installed; /* 1 once the entries are filled in, and -1 if that failed */

static int find_functions(void *library) {
    int found = 1;
    PYTHON_FUNCTIONS(FIND)
    return found;
}

static void install(void);

static void find_python(void) {
    if (find_functions(RTLD_DEFAULT)) {
        has_python = 1;
    } else {
        const char *path = getenv("SHDR_EXEC_LIBPYTHON");
        void *library = path ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL;
        has_python = library && find_functions(library);
    }
    if (has_python && Py_IsInitialized()) return;
    const char *program = getenv("SHDR_EXEC_PYTHON");
    if (!has_python || !program) {
        const char *why = program ? dlerror() : "it was not started by `shdr exec`";
        fprintf(stderr, "shdr: this program needs Python as a shared library: %s\n", why ? why : "none was named");
        has_python = 0;
        return;
    }
    char *locale = strdup(setlocale(LC_CTYPE, NULL)); /* which Python would change */
    Py_SetProgramName(Py_DecodeLocale(program, NULL));
    Py_InitializeEx(0);
    setlocale(LC_CTYPE, locale);
    free(locale);
    owns_python = 1;
    install(); /* here, since only the thread that started Python may deal with signals */
    PyEval_SaveThread();
}

static int raise_later(void *exception) {
    PyErr_Restore(PyObject_Type(exception), exception, NULL);
    return -1;
}

/* Only Ctrl-C and its like get this far. They cannot cross the host's C, so they wait for its next line of Python. */
static void defer(Object *exception) {
    if (owns_python || Py_AddPendingCall(raise_later, exception)) Py_DecRef(exception);
}

static Object *caught(void) {
    Object *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    Py_DecRef(type);
    Py_DecRef(traceback);
    return exception;
}

/* ---- The dispatch table ---- */

static void *const table[ENTRIES];
static const struct { void *const *table; } platform = {table};

static void install(void) {
    Object *module = PyImport_ImportModule("shdr.hosts.opencl.table");
    Object *done = NULL;
    if (module) done = PyObject_CallMethod(module, "install", "nnni", entries, table, &platform, owns_python);
    installed = done ? 1 : -1;
    if (!done) {
        fputs("shdr: the OpenCL platform could not start\n", stderr);
        PyErr_Print();
    }
    Py_DecRef(done);
    Py_DecRef(module);
}

static Object *call_function(const struct entry *entry, const word *args) {
    word count = strlen(entry->types);
    Object *tuple = PyTuple_New(count);
    if (!tuple) return NULL;
    for (word at = 0; at < count; at++) {
        char type = entry->types[at];
        size_t bits = type == 'u' ? (uint32_t)args[at] : (size_t)args[at];
        PyTuple_SetItem(tuple, at, type == 'i' ? PyLong_FromSsize_t((int32_t)bits) : PyLong_FromSize_t(bits));
    }
    Object *result = PyObject_CallObject(entry->function, tuple);
    Py_DecRef(tuple);
    return result;
}

static word fail(const struct entry *entry, const word *args) {
    const char *code = strchr(entry->types, 'e');
    if (!code) return entry->function ? entry->fallback : OUT_OF_RESOURCES;
    int32_t *out = (int32_t *)args[code - entry->types];
    if (out) *out = OUT_OF_RESOURCES;
    return 0;
}

/* A function returns a number; or else an exception, if the call succeeds but the host is then to be interrupted. */
static word result_of(const struct entry *entry, const word *args) {
    Object *returned = call_function(entry, args);
    if (!returned) {
        defer(caught());
        return fail(entry, args);
    }
    word result = PyLong_AsSsize_t(returned);
    if (result == -1 && PyErr_Occurred()) {
        Py_DecRef(caught());
        defer(returned);
        return 0;
    }
    Py_DecRef(returned);
    return result;
}

static word call_python(int index, const word *args) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct entry *entry = &entries[index];
    pthread_once(&once, find_python);
    if (!has_python || !Py_IsInitialized()) return fail(entry, args);

    int gil = PyGILState_Ensure();
    Object *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback); /* a destructor may call while an exception is on its way */
    if (!installed) install();
    word result = installed > 0 ? result_of(entry, args) : fail(entry, args);
    PyErr_Restore(type, exception, traceback);
    PyGILState_Release(gil);
    return result;
}

/* The host may have changed how floats round, or flush subnormals to zero, as linking with -ffast-math does. That must
 * reach neither kernels nor the compiler, whose results are cached. */
#if defined(__x86_64__)
enum { DEFAULT_MODE = 0x1f80, STATUS_FLAGS = 0x3f };
static word float_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_float_mode(word mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
enum { DEFAULT_MODE = 0, STATUS_FLAGS = 0 };
static word float_mode(void) {
    word mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static void set_float_mode(word mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
enum { DEFAULT_MODE = 0, STATUS_FLAGS = 0 };
static word float_mode(void) { return DEFAULT_MODE; }
static void set_float_mode(word mode) {}
#endif

static word call(int index, const word *args) {
    word mode = float_mode();
    if ((mode & ~STATUS_FLAGS) == DEFAULT_MODE) return call_python(index, args);
    set_float_mode(DEFAULT_MODE);
    word result = call_python(index, args);
    set_float_mode(mode);
    return result;
}

/* The loader asks for the platform and its names under a lock of its own. Running Python there could deadlock with a
 * thread that holds the GIL, so these two answer by themselves. */

static int32_t get_platform_ids(uint32_t capacity, const void **platforms, uint32_t *count) {
    if (platforms ? !capacity : !count) return INVALID_VALUE;
    if (platforms) *platforms = &platform;
    if (count) *count = 1;
    return 0;
}

static int32_t get_platform_info(const void *handle, uint32_t name, size_t capacity, char *out, size_t *size) {
    static const char *const texts[] = {"FULL_PROFILE", "OpenCL 3.0 shdr " SHDR_VERSION, "shdr", "shdr", "cl_khr_icd"};
    enum { PROFILE = 0x0900, EXTENSIONS = 0x0904, ICD_SUFFIX = 0x0920 };
    const char *text = name >= PROFILE && name <= EXTENSIONS ? texts[name - PROFILE] : NULL;
    if (name == ICD_SUFFIX) text = "SHDR";
    if (!text || handle != &platform)
        return call(GET_PLATFORM_INFO, (word[]){(word)handle, name, capacity, (word)out, (word)size});
    if (out && capacity <= strlen(text)) return INVALID_VALUE;
    if (out) strcpy(out, text);
    if (size) *size = strlen(text) + 1;
    return 0;
}

/* All of OpenCL's arguments are integers and pointers, so one shape of function serves. What it reads beyond the real
 * arguments is never used. */
#define ENTRY(index) \
    static word entry_##index(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, \
                              word l, word m, word n) { \
        return call(index, (word[MOST_ARGUMENTS]){a, b, c, d, e, f, g, h, i, j, k, l, m, n}); \
    }
#define ADDRESS(index) entry_##index,
#define FROM_TWO(F, tens) F(tens##2) F(tens##3) F(tens##4) F(tens##5) F(tens##6) F(tens##7) F(tens##8) F(tens##9)
#define TEN(F, tens) F(tens##0) F(tens##1) FROM_TWO(F, tens)
#define THE_REST(F) \
    FROM_TWO(F, ) TEN(F, 1) TEN(F, 2) TEN(F, 3) TEN(F, 4) TEN(F, 5) TEN(F, 6) TEN(F, 7) TEN(F, 8) TEN(F, 9) TEN(F, 10) \
    TEN(F, 11) TEN(F, 12) TEN(F, 13) TEN(F, 14) TEN(F, 15)

THE_REST(ENTRY)
static void *const table[ENTRIES] = {get_platform_ids, get_platform_info, THE_REST(ADDRESS)};

/* ---- What the loader looks for ---- */

EXPORT int32_t clIcdGetPlatformIDsKHR(uint32_t capacity, const void **platforms, uint32_t *count) {
    return get_platform_ids(capacity, platforms, count);
}

EXPORT int32_t clGetPlatformInfo(const void *handle, uint32_t name, size_t capacity, char *out, size_t *size) {
    return get_platform_info(handle, name, capacity, out, size);
}

EXPORT void *clGetExtensionFunctionAddress(const char *name) {
    if (name && !strcmp(name, "clIcdGetPlatformIDsKHR")) return get_platform_ids;
    return name && !strcmp(name, "clGetPlatformInfo") ? (void *)get_platform_info : NULL;
}
