/*
 * The memory that a traced process shares with the recorder. A back end's helper includes it too.
 *
 *   | code ->     <- exit stubs | landing table | header | thread | thread | ...
 *
 * The process can write all of it, so the recorder trusts nothing that it reads there.
 */
#pragma once

#ifdef __aarch64__
#define PAGE_BYTES 65536 /* the largest that a kernel may use */
#else
#define PAGE_BYTES 4096
#endif
#define LANDING_SLOTS 65536 /* indexed by the low bits of an indirect branch's target */
#define SYSCALL_LIMIT 512

/*
 * A thread's log is a ring of 32-bit words. A word is 0, or the number of a link that the thread
 * passed, or LOG_TIME with the high half of a time-stamp count, whose low half follows. With
 * LOG_WAITED too, the thread has done nothing since the last time but wait for the recorder.
 */
#define LOG_BYTES 0x100000
#define LOG_SEGMENT 0x10000 /* at each multiple, the helper notes the time and checks for room */
#define LOG_TIME 0x80000000
#define LOG_WAITED 0x40000000
#define COUNT_MASK 0x3fffffffffffffff

/* Why translated code calls the helper. */
#define CALL_TIME 0    /* logs the time */
#define CALL_SYSCALL 1 /* the same, unless the recorder must see this system call */
#define CALL_ASK 2     /* waits for the recorder, which knows from .link what for */
#define CALL_LOOK_UP 3 /* the same, with .target already set */

/* The values of .request. */
#define REQUEST_NONE 0
#define REQUEST_POSTED 1
#define REQUEST_SLEEPING 2

#define THREAD_HEAD 0
#define THREAD_MUST_ASK 4
#define THREAD_TARGET 8
#define THREAD_SAVED 16
#define THREAD_HEADER 144
#define THREAD_SELF 152
#define THREAD_RSEQ 160
#define THREAD_RSEQ_CLEAR 168
#define THREAD_LINK 192
#define THREAD_REQUEST 200
#define THREAD_WANTS_ROOM 204
#define THREAD_TAIL 208
#define THREAD_ASKED 216
#define THREAD_ROOM 256
#define THREAD_LOG 8192

#define HEADER_RECORDER 0
#define HEADER_SPINS 4
#define HEADER_BELL 64
#define HEADER_ASLEEP 68
#define HEADER_SYSCALLS 128

#ifndef __ASSEMBLER__
#include "base/base.h"

struct shared_thread {
	_Alignas(PAGE_BYTES) u32 head; /* of the log, in bytes */
	u32 must_ask;		       /* has the helper treat any call as CALL_ASK */
	u64 target;	      /* of an indirect branch; where to go on if the recorder has died */
	u64 saved[16];	      /* the program's values of the registers that the back end borrows */
	u64 header, self;     /* addresses in the process */
	u64 rseq, rseq_clear; /* the address of the thread's rseq_cs, or those of .no_rseq[] */
	u64 no_rseq[2];

	_Alignas(64) u64 link; /* where the helper returns to; an answer may change it */
	u32 request, wants_room, tail;
	u64 asked; /* the count at which a wait began that is not in the log yet; or 0 */

	_Alignas(THREAD_ROOM) u8 room[THREAD_LOG - THREAD_ROOM]; /* for the helper's own use */
	u32 log[LOG_BYTES / 4];
};

struct shared_header {
	u32 recorder; /* a robust futex, which the kernel marks when the recorder dies */
	u32 spins;    /* how long a thread awaits an answer before it sleeps */
	_Alignas(64) u32 bell;
	u32 asleep;
	_Alignas(64) u8 needs_tracer[SYSCALL_LIMIT];
};

#define LIES_AT(type, member, offset)                                                              \
	_Static_assert(offsetof(struct type, member) == (offset), #member)

LIES_AT(shared_thread, target, THREAD_TARGET);
LIES_AT(shared_thread, asked, THREAD_ASKED);
LIES_AT(shared_thread, room, THREAD_ROOM);
LIES_AT(shared_thread, saved, THREAD_SAVED);
LIES_AT(shared_thread, header, THREAD_HEADER);
LIES_AT(shared_thread, rseq_clear, THREAD_RSEQ_CLEAR);
LIES_AT(shared_thread, must_ask, THREAD_MUST_ASK);
LIES_AT(shared_thread, link, THREAD_LINK);
LIES_AT(shared_thread, tail, THREAD_TAIL);
LIES_AT(shared_thread, log, THREAD_LOG);
LIES_AT(shared_header, bell, HEADER_BELL);
LIES_AT(shared_header, needs_tracer, HEADER_SYSCALLS);
#endif
