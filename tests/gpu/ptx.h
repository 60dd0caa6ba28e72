// What translated PTX is written in, and what it shares with the mock driver that runs it.
#include <fenv.h>
#include <math.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef unsigned __int128 u128;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef __int128 s128;
typedef float f32;
typedef double f64;

enum Meeting { BARRIER, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX, SHUFFLE_UP };

struct Thread {
  u32 tid[3], ntid[3], ctaid[3], nctaid[3];
  u64 *parameters;
  u64 *sizes;  // Of the memory that each parameter points to. Without them, nothing is checked.
  int count, latest;
  u64 executed;
  u64 (*meet)(enum Meeting, u64 value, u32 lane, u32 bounds);
  void (*fail)(struct Thread *);
};

struct Kernel {
  void (*play)(struct Thread *);
  int parameters;
  int meets;  // Whether its threads wait for each other.
};

#define as_f32(x) ((union { u32 bits; f32 number; }){.bits = (x)}.number)
#define as_f64(x) ((union { u64 bits; f64 number; }){.bits = (x)}.number)

#define ROUNDED(direction, type, expression) \
  ({ fesetround(direction); volatile type answer = expression; fesetround(FE_TONEAREST); answer; })

// A NaN is given other bits than x86's, as on a card.
static u32 bits_of_f32(f32 x) { return x != x ? 0x7fffffff : (union { f32 number; u32 bits; }){x}.bits; }
static u64 bits_of_f64(f64 x) { return x != x ? ~0ULL >> 1 : (union { f64 number; u64 bits; }){x}.bits; }

static f64 lesser(f64 a, f64 b) { return a != a ? b : b != b ? a : a == b ? (signbit(a) ? a : b) : a < b ? a : b; }
static f64 greater(f64 a, f64 b) { return -lesser(-a, -b); }

static s128 saturated(f64 x, s128 least, s128 most) {
  return x != x ? 0 : x <= (f64)least ? least : x >= (f64)most ? most : (s128)x;
}

// Each of the selector's four digits picks one of the eight bytes, or that byte's sign.
static u32 permuted(u32 low, u32 high, u32 selector) {
  u32 result = 0;
  for (int i = 0; i < 4; i++, selector >>= 4) {
    u8 byte = ((u64)high << 32 | low) >> 8 * (selector & 7);
    result |= (u32)(selector & 8 ? (byte & 128 ? 255 : 0) : byte) << 8 * i;
  }
  return result;
}

// An access must be aligned, and lie within what one parameter points to.
static u64 checked(struct Thread *thread, u64 address, u64 size) {
  if (!thread->sizes) return address;
  for (int tried = 0, i = thread->latest; tried < thread->count && address % size == 0; tried++) {
    if (address >= thread->parameters[i] && address + size <= thread->parameters[i] + thread->sizes[i]) {
      thread->latest = i;
      return address;
    }
    i = i + 1 < thread->count ? i + 1 : 0;
  }
  thread->fail(thread);
  return 0;
}
