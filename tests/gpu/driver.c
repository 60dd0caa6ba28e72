// A mock of NVIDIA's driver, with just enough for jaxbandits and for JAX's CUDA plugin.
//
// A card's memory is the host's, each call does its work before it returns, and PTX runs through translator.py. The
// environment variables MOCK_CARDS, MOCK_CAPABILITY, MOCK_REFUSES and MOCK_FAULT_AT are explained in mock.py.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "ptx.h"

enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, INVALID_PTX = 218, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700 };
enum { MOST_CARDS = 8, MOST_THREADS = 1024, MOST_PARAMETERS = 512, MOST_ALLOCATIONS = 1 << 16, STACK = 1 << 16 };
#define MEMORY (4ULL << 30)

// What the tests can read, of our own kernels alone.
u64 mock_launches[MOST_CARDS], mock_threads, mock_instructions, mock_most_in_flight, mock_bytes;

static int broken;  // Once a kernel has failed, so does all else.
static u64 in_flight, launched;
static __thread void *context;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, meeting_lock = PTHREAD_MUTEX_INITIALIZER;

static long setting(const char *name, long usual) { return getenv(name) ? atol(getenv(name)) : usual; }
static int current_card(void) { return context ? (u64)context / 16 - 1 : 0; }
void mock_reset(void) {
  memset(mock_launches, 0, sizeof mock_launches);
  broken = launched = mock_threads = mock_instructions = mock_most_in_flight = 0;
}

// Calls that need do nothing, that only make a handle, and that only report an earlier failure.

#define SUCCEEDS(name) int name() { return 0; }
#define MAKES(name) int name(void **handle) { *handle = malloc(8); return 0; }
#define REPORTS(name) int name() { return broken; }
#define GIVES(name, value) int name(int *answer) { *answer = value; return 0; }

SUCCEEDS(cuInit) SUCCEEDS(cuDevicePrimaryCtxSetFlags_v2) SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventRecord)
SUCCEEDS(cuModuleUnload) SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuFuncSetCacheConfig) SUCCEEDS(cuMemFreeHost)
SUCCEEDS(cuMemHostRegister_v2) SUCCEEDS(cuMemHostUnregister) SUCCEEDS(cuCtxEnablePeerAccess) SUCCEEDS(cuMemMap)
SUCCEEDS(cuMemSetAccess) SUCCEEDS(cuMemUnmap) SUCCEEDS(cuMemRelease) SUCCEEDS(cuMemAddressFree)
SUCCEEDS(cudaPeekAtLastError) SUCCEEDS(cudaGetLastError) SUCCEEDS(cudaSetDevice)
SUCCEEDS(cuThreadExchangeStreamCaptureMode) SUCCEEDS(cudnnDestroy) SUCCEEDS(cudnnSetStream)
SUCCEEDS(nvmlInit_v2) SUCCEEDS(nvmlInit) SUCCEEDS(nvmlShutdown)
MAKES(cuStreamCreate) MAKES(cuStreamCreateWithPriority) MAKES(cuEventCreate) MAKES(cuMemCreate) MAKES(cudnnCreate)
REPORTS(cuCtxSynchronize) REPORTS(cuStreamSynchronize) REPORTS(cuStreamQuery) REPORTS(cuEventQuery)
REPORTS(cuEventSynchronize)
GIVES(cuDeviceGetCount, setting("MOCK_CARDS", 1)) GIVES(cudaGetDeviceCount, setting("MOCK_CARDS", 1))
GIVES(cuDriverGetVersion, 12090) GIVES(cudaRuntimeGetVersion, 12090) GIVES(cudaDriverGetVersion, 12090)
GIVES(cuCtxGetDevice, current_card()) GIVES(cuDeviceCanAccessPeer, 0) GIVES(cuFuncGetAttribute, 32)
GIVES(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 1)

// The cards, their contexts and their streams.

int cuDeviceGet(int *card, int ordinal) { *card = ordinal; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "Mock card"); return 0; }
int cuDeviceTotalMem_v2(u64 *bytes) { *bytes = MEMORY; return 0; }
int cuMemGetInfo_v2(u64 *free, u64 *total) { *free = MEMORY / 4, *total = MEMORY; return 0; }
int cuDeviceGetPCIBusId(char *name, int size, int card) { sprintf(name, "0000:0%d:00.0", card + 1); return 0; }
int cuDeviceGetUuid_v2(char *name, int card) { memset(name, card + 1, 16); return 0; }

int cuDeviceGetAttribute(int *value, int attribute) {
  static const int of_an_a100[128] = {
      [1] = 1024, [2] = 1024, [3] = 1024, [4] = 64,  // The most threads in a group, and along each axis.
      [5] = 2147483647, [6] = 65535, [7] = 65535,    // The most groups along each axis.
      [8] = 49152, [81] = 167936, [97] = 166912,     // Shared memory.
      [12] = 65536, [82] = 65536,                    // Registers.
      [10] = 32, [16] = 108, [39] = 2048, [106] = 32,  // The warp, the processors, and their threads and groups.
      [13] = 1410000, [36] = 1215000, [37] = 5120, [38] = 41943040,  // Clocks, the bus and the cache.
      [102] = 1,                                     // It has virtual memory.
  };
  long capability = setting("MOCK_CAPABILITY", 80);
  *value = attribute == 75 ? capability / 10 : attribute == 76 ? capability % 10 : 0;
  if (attribute < 128) *value += of_an_a100[attribute];
  return 0;
}

int cuDevicePrimaryCtxGetState(int card, u32 *flags, int *active) { *flags = *active = 0; return 0; }
int cuDevicePrimaryCtxRetain(u64 *handle, int card) { *handle = 16 * (card + 1); return 0; }
int cuCtxSetCurrent(void *handle) { context = handle; return 0; }
int cuCtxGetCurrent(void **handle) { *handle = context; return 0; }
int cuCtxGetStreamPriorityRange(int *least, int *most) { *least = 0, *most = -1; return 0; }
int cuStreamIsCapturing(void *stream, int *answer) { *answer = 0; return 0; }
int cuEventElapsedTime(float *milliseconds) { *milliseconds = 1; return 0; }
int cuEventElapsedTime_v2(float *milliseconds) { return cuEventElapsedTime(milliseconds); }
int cuLaunchHostFunc(void *stream, void (*call)(void *), void *data) { call(data); return 0; }
int cuStreamAddCallback(void *stream, void (*call)(void *, int, void *), void *data) {
  call(stream, broken, data);
  return 0;
}

int cuGetErrorName(int error, const char **name) {
  *name = error == ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : error == INVALID_PTX ? "CUDA_ERROR_INVALID_PTX" : "CUDA_ERROR_MOCK";
  return 0;
}
int cuGetErrorString(int error, const char **name) { return cuGetErrorName(error, name); }
const char *cudaGetErrorString() { return "mock"; }
const char *cudaGetErrorName() { return "mock"; }

// Memory. It starts full of NaNs, so that a kernel which reads what it has not written gives wrong values.

static struct Allocation { u64 address, size; int card; } allocations[MOST_ALLOCATIONS];

static struct Allocation *allocation_at(u64 address) {
  for (int i = 0; i < MOST_ALLOCATIONS; i++)
    if (allocations[i].address == address) return &allocations[i];
  return NULL;
}

int cuMemAlloc_v2(u64 *address, u64 size) {
  if (!context) return INVALID_CONTEXT;
  if (!size) return INVALID_VALUE;
  *address = (u64)mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  memset((void *)*address, 0xFF, size < 64 << 20 ? size : 64 << 20);
  pthread_mutex_lock(&lock);
  *allocation_at(0) = (struct Allocation){*address, size, current_card()};
  mock_bytes += size;
  pthread_mutex_unlock(&lock);
  return 0;
}

int cuMemFree_v2(u64 address) {
  pthread_mutex_lock(&lock);
  struct Allocation *found = allocation_at(address);
  if (found) {
    munmap((void *)address, found->size);
    mock_bytes -= found->size;
    found->address = 0;
  }
  pthread_mutex_unlock(&lock);
  return found ? 0 : INVALID_VALUE;
}

int cuMemHostAlloc(u64 *address, u64 size) { return cuMemAlloc_v2(address, size); }
int cuMemGetAllocationGranularity(u64 *size) { *size = 2 << 20; return 0; }
int cuMemAddressReserve(u64 *address, u64 size) {
  int status = cuMemAlloc_v2(address, size + (2 << 20));
  *address = (*address + (2 << 20) - 1) & -(u64)(2 << 20);
  return status;
}

#define COPIES(name) int name(void *to, void *from, u64 size) { return broken ? broken : !memmove(to, from, size); }
COPIES(cuMemcpyHtoD_v2) COPIES(cuMemcpyDtoH_v2) COPIES(cuMemcpyHtoDAsync_v2) COPIES(cuMemcpyDtoHAsync_v2)
COPIES(cuMemcpyDtoDAsync_v2) COPIES(cuMemcpyAsync)
int cuMemcpyPeerAsync(void *to, void *one, void *from, void *other, u64 size) { return cuMemcpyAsync(to, from, size); }
int cuMemsetD8Async(void *to, int byte, u64 size) { return !memset(to, byte, size); }
int cuMemsetD8_v2(void *to, int byte, u64 size) { return cuMemsetD8Async(to, byte, size); }
int cuMemsetD32Async(u32 *to, u32 word, u64 count) {
  while (count--) *to++ = word;
  return 0;
}
int cuMemsetD32_v2(u32 *to, u32 word, u64 count) { return cuMemsetD32Async(to, word, count); }

int cuPointerGetAttribute(void *answer, int attribute, void *address) {
  enum { CONTEXT = 1, MEMORY_TYPE = 2, ORDINAL = 9, ON_A_CARD = 2 };
  if (attribute == CONTEXT) *(void **)answer = context;
  if (attribute == MEMORY_TYPE) *(int *)answer = ON_A_CARD;
  if (attribute == ORDINAL) *(int *)answer = current_card();
  return 0;
}
int cuPointerGetAttributes(u32 count, int *attributes, void **answers, void *address) {
  for (u32 i = 0; i < count; i++) cuPointerGetAttribute(answers[i], attributes[i], address);
  return 0;
}

// Modules. XLA's own stay as text too, since mock.py gives it an assembler that only copies.

struct Function { struct Kernel kernel; int is_ours; };

int cuModuleLoadData(void **module, const char *ptx) {
  char file[] = FOLDER "/ptx-XXXXXX", command[4096], library[4096] = "";
  const char *target = strstr(ptx, ".target sm_");
  if (!target || atoi(target + strlen(".target sm_")) > setting("MOCK_CAPABILITY", 80)) return INVALID_PTX;
  FILE *text = fdopen(mkstemp(file), "w");
  fputs(ptx, text);
  fclose(text);
  snprintf(command, sizeof command, TRANSLATE " '%s' '" FOLDER "'", file);
  FILE *answer = popen(command, "r");
  fscanf(answer, "%4095[^\n]", library);
  pclose(answer);
  if (*library) unlink(file);  // What could not be translated is left to be read.
  *module = *library ? dlopen(library, RTLD_NOW) : NULL;
  return *module ? 0 : INVALID_PTX;
}
int cuModuleLoadFatBinary(void **module, const char *ptx) { return cuModuleLoadData(module, ptx); }

int cuModuleLoadDataEx(void **module, const char *ptx, int count, int *options, void **values) {
  enum { ERROR_LOG = 5 };
  if (!context) return INVALID_CONTEXT;
  if (!setting("MOCK_REFUSES", 0)) return cuModuleLoadData(module, ptx);
  for (int i = 0; i < count; i++)
    if (options[i] == ERROR_LOG) strcpy(values[i], "The mock\nrefuses.");
  return INVALID_PTX;
}

int cuModuleGetFunction(struct Function **function, void *module, const char *name) {
  char symbol[1024];
  snprintf(symbol, sizeof symbol, "entry_%s", name);
  struct Kernel *kernel = dlsym(module, symbol);
  if (!kernel) return NOT_FOUND;
  *function = malloc(sizeof **function);
  **function = (struct Function){*kernel, strcmp(name, "kernel") == 0};
  return 0;
}

int cuModuleGetGlobal_v2(void **address, u64 *size, void *module, const char *name) {
  Dl_info library;
  Elf64_Sym *symbol;
  if (!(*address = dlsym(module, name))) return NOT_FOUND;
  dladdr1(*address, &library, (void **)&symbol, RTLD_DL_SYMENT);
  if (size) *size = symbol->st_size;
  return 0;
}

// Threads that wait for each other, as XLA's do in a sum, are coroutines. One group of them runs at a time.

static enum { READY, AT_BARRIER, FINISHED } states[MOST_THREADS];
static struct Thread group[MOST_THREADS];
static ucontext_t scheduler, coroutines[MOST_THREADS];
static char stacks[MOST_THREADS][STACK];
static u64 offered[MOST_THREADS];
static struct Kernel *meeting_kernel;
static int running;

static void pause_as(int state) {
  states[running] = state;
  swapcontext(&coroutines[running], &scheduler);
}

static u64 meet(enum Meeting meeting, u64 value, u32 given, u32 bounds) {
  if (meeting == BARRIER) return pause_as(AT_BARRIER), 0;
  int lane = running & 31, segment = bounds >> 8 & 31, edge = (lane & segment) | (bounds & 31 & ~segment);
  int source = meeting == SHUFFLE_DOWN ? lane + given
             : meeting == SHUFFLE_UP ? lane - given
             : meeting == SHUFFLE_BUTTERFLY ? lane ^ given
             : (lane & segment) | (given & ~segment);
  if (meeting == SHUFFLE_UP ? source < edge : source > edge) source = lane;
  offered[running] = value;
  pause_as(READY);  // Until every thread has made its offer,
  value = offered[running - lane + source];
  pause_as(READY);  // and until every thread has taken one.
  return value;
}

static void coroutine(void) {
  meeting_kernel->play(&group[running]);
  pause_as(FINISHED);
}

static struct Thread numbered(struct Thread thread, u32 number) {
  for (int axis = 0; axis < 3; number /= thread.ntid[axis++]) thread.tid[axis] = number % thread.ntid[axis];
  return thread;
}

static void play_together(struct Kernel *kernel, struct Thread first, int size) {
  pthread_mutex_lock(&meeting_lock);
  meeting_kernel = kernel;
  for (int i = 0; i < size; i++) {
    group[i] = numbered(first, i), states[i] = READY;
    getcontext(&coroutines[i]);
    coroutines[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK};
    makecontext(&coroutines[i], coroutine, 0);
  }
  for (int unfinished = size; unfinished;) {
    int moved = unfinished = 0;
    for (running = 0; running < size; running++) {
      if (states[running] == READY) moved = 1, swapcontext(&scheduler, &coroutines[running]);
      unfinished += states[running] != FINISHED;
    }
    for (int i = 0; i < size && !moved; i++)
      if (states[i] == AT_BARRIER) states[i] = READY;
  }
  pthread_mutex_unlock(&meeting_lock);
}

// Launches. As on a card, an illegal address is reported only by later calls.

static __thread jmp_buf abandoned;
static void fail(struct Thread *thread) { longjmp(abandoned, 1); }

static u64 play_all(struct Kernel *kernel, struct Thread first) {
  u64 executed = 0, size = first.ntid[0] * first.ntid[1] * first.ntid[2];
  for (u32 left = first.nctaid[0] * first.nctaid[1] * first.nctaid[2]; left--;) {  // No order is promised.
    for (u32 axis = 0, rest = left; axis < 3; rest /= first.nctaid[axis++]) first.ctaid[axis] = rest % first.nctaid[axis];
    if (kernel->meets) play_together(kernel, first, size);
    for (u32 i = size; !kernel->meets && i--;) {
      struct Thread thread = numbered(first, i);
      kernel->play(&thread);
      executed += thread.executed;
    }
  }
  return executed;
}

static void play_checked(struct Kernel *kernel, struct Thread first) {
  u64 sizes[MOST_PARAMETERS], executed = 0;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < first.count; i++) {
    struct Allocation *found = allocation_at(first.parameters[i]);
    sizes[i] = found && found->card == current_card() ? found->size : 0;
  }
  int is_doomed = ++launched == setting("MOCK_FAULT_AT", 0);
  if (++in_flight > mock_most_in_flight) mock_most_in_flight = in_flight;
  mock_launches[current_card()]++;
  if (first.nctaid[0] * first.ntid[0] > mock_threads) mock_threads = first.nctaid[0] * first.ntid[0];
  pthread_mutex_unlock(&lock);

  first.sizes = sizes;
  if (is_doomed || setjmp(abandoned)) broken = ILLEGAL_ADDRESS;
  else executed = play_all(kernel, first);

  pthread_mutex_lock(&lock);
  in_flight--, mock_instructions += executed;
  pthread_mutex_unlock(&lock);
}

int cuLaunchKernel(struct Function *function, u32 grid_x, u32 grid_y, u32 grid_z, u32 x, u32 y, u32 z, u32 shared_bytes,
                   void *stream, u64 **arguments) {
  u64 parameters[MOST_PARAMETERS];
  struct Thread first = {.ntid = {x, y, z}, .nctaid = {grid_x, grid_y, grid_z}, .meet = meet, .fail = fail};
  first.parameters = parameters, first.count = function->kernel.parameters;
  if (broken || !context) return broken ? broken : INVALID_CONTEXT;
  if (first.count > MOST_PARAMETERS || !grid_x) return INVALID_VALUE;
  for (int i = 0; i < first.count; i++) parameters[i] = *arguments[i];
  if (function->is_ours) play_checked(&function->kernel, first);
  else play_all(&function->kernel, first);
  return 0;
}

int cuLaunchKernelEx(u32 *sizes, struct Function *function, u64 **arguments) {
  return cuLaunchKernel(function, sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5], 0, NULL, arguments);
}

// The plugin also asks cuDNN for its version, and NVML about the card's links.

enum { NOT_SUPPORTED = 3 };
u64 cudnnGetVersion() { return 92000; }
int cudnnGetProperty(int part, int *number) { *number = part == 0 ? 9 : part == 1 ? 99 : 0; return 0; }
int nvmlDeviceGetHandleByIndex_v2(u32 index, void **handle) { *handle = malloc(8); return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(char *name, void **handle) { *handle = malloc(8); return 0; }
int nvmlDeviceGetCurrPcieLinkGeneration(void *card, u32 *number) { *number = 4; return 0; }
int nvmlDeviceGetCurrPcieLinkWidth(void *card, u32 *lanes) { *lanes = 16; return 0; }
int nvmlDeviceGetNvLinkState() { return NOT_SUPPORTED; }
int nvmlDeviceGetGpuFabricInfoV() { return NOT_SUPPORTED; }
int nvmlSystemGetDriverVersion(char *version) { strcpy(version, "580.65.06"); return 0; }
const char *nvmlErrorString() { return "mock"; }
