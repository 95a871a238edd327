/*
 * The frames of virtual machines, such as CPython and HotSpot: what handlers and spile share to
 * find and name them. It is all in the block of abi/stacks.h, and a *ref* here is an offset in
 * that.
 *
 * A handler names such a frame at once, because the code that it runs may be freed at any time.
 * It copies the names into the block, where equal ones are kept once and for the whole session.
 */
#pragma once

#include "abi/unwind.h"

/* Each is one file of stack/vm/. See stack/vm/type.h for what it provides. */
#define VMS(X) X(python) X(hotspot)

/* Those that keep frames in a list of their own, apart from the native stack. */
#define VMS_WITH_LISTS(X) X(python)

enum vm_kind {
#define X(name) VM_##name,
	VMS(X)
#undef X
	VM_KINDS
};

enum {
	VM_PROCESS_SLOTS = 4096,
	VM_PROCESS_PROBES = 4,
	VM_BUCKETS = 16384,
	VM_CACHE_SLOTS = 16384,
	VM_HINT_SLOTS = 4096,
	VM_TEXT_LIMIT = 1000, /* bytes of one name */
	VM_OBJECT_SIZE = 512,
	VM_CHUNK_SIZE = 256,
	VM_WINDOW_SIZE = 64,
	VM_STATE_WORDS = 32,
};

/* Where a frame is in the source. The strings are refs. */
struct vm_place {
	u32 name;
	u32 file;  /* or 0 */
	u32 label; /* of the virtual machine, as in "python" */
	u32 line;  /* or 0 */
};

/*
 * A named frame has the ref of its place as .offset. Its address is that ref with a tag that no
 * real address has, so a string of addresses can be named later like any other.
 */
#define VM_ADDRESS_TAG (0x7ffeULL << 48)
#define VM_OBJECT 0xffff

/* Until then, its address and offset are the virtual machine's own, and its flags have the kind. */
#define VM_UNNAMED_FLAGS(kind) (TRACE_VM | TRACE_EXACT | (kind) << 8)
#define VM_KIND_OF(flags) ((flags) >> 8)

/* What comes before each string, place and layout. */
struct vm_entry {
	u64 key;  /* a hash of what follows */
	u64 next; /* in its bucket */
};

/* The start of each virtual machine's description of its own structures. */
struct vm_layout {
	u32 kind, label;
	u64 text_shift; /* a file offset of its code, less the address that it is linked at */
	struct {
		u64 start, size;
	} loops[2]; /* the interpreter's loop, as linked, and the cold part of it */
};

enum {
	VM_STARTING = 1 /* in place of a layout, until spile can read it from the process */
};

struct vm_instance {
	u64 layout; /* a ref, VM_STARTING or 0 */
	u64 bias;   /* what loading has added to the addresses of its file */
};

/* Only spile writes these, and some time after the fact. So what they lead to must be checked. */
struct vm_process {
	u64 pid;
	struct vm_instance instances[VM_KINDS];
};

#define VM_PROCESS_SLOT(pid, probe) (((pid)*VM_PROCESS_PROBES + (probe)) % VM_PROCESS_SLOTS)

struct vm_shared {
	u64 seed;
	u64 entry_bytes; /* that all entries take */
	u64 is_full;
	struct vm_process processes[VM_PROCESS_SLOTS];
	u64 buckets[VM_BUCKETS];
	u64 cache[VM_CACHE_SLOTS]; /* see vm_recall() */
	u64 hints[VM_HINT_SLOTS];  /* see vm_hint() */
};

/*
 * An *anchor* says where listed frames belong among the native ones. It is the low half of an
 * address in the native frame that runs them, made odd; or one of these.
 */
enum {
	ANCHOR_SHARED = 0,    /* with the frame's caller */
	ANCHOR_NEXT_LOOP = 2, /* in the next native frame of the interpreter's loop */
};

struct vm_listed_frame {
	u64 address;
	u32 offset, anchor;
};

/* Scratch memory for the frames of one stack. */
struct vm_walk {
	u64 unwind, source; /* see vm_at() */
	u64 is_begun;	    /* so that .process, .thread_pointer and .instances are set */
	u64 is_late;	    /* the thread has run on since its stack was taken */
	u64 has_unnamed;    /* after the last pass */
	u64 process;	    /* tells it from every other, and from itself before an exec */
	u64 thread_pointer;
	struct vm_instance instances[VM_KINDS];

	u64 from, to, next, kind, carried; /* of passes over the trace */
	u64 key;			   /* the hash that rt_vm_digest() extends */
	u64 cursor, end, style, has_failed;
	u64 window_start;
	u8 window[VM_WINDOW_SIZE];
	u64 text_hash, text_length;
	char text[VM_TEXT_LIMIT + 24];
	char object[VM_OBJECT_SIZE + sizeof(u64)];
	u64 chunk[VM_CHUNK_SIZE / sizeof(u64)];
	u64 state[VM_STATE_WORDS]; /* for whichever virtual machine is at work; zeroed for each pass
				    */

	u64 listed_count, seeks_loop;
	struct vm_listed_frame listed[TRACE_FRAME_LIMIT]; /* innermost first */
};
