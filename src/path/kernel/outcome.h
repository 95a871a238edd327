/* Works out where a branch is about to go, from one value that a kprobe on it fetches. */
#pragma once

#include "path/file/event.h"

enum outcome_test {
	OUTCOME_ALWAYS,	   /* it goes to the instruction's target */
	OUTCOME_TO_VALUE,  /* the value is where it goes */
	OUTCOME_X86_FLAGS, /* .operand is a condition code */
	OUTCOME_AARCH64_FLAGS,
	OUTCOME_IF_CLEAR, /* .operand is a mask */
	OUTCOME_IF_SET,
};

struct branch_outcome {
	enum path_kind kind;
	enum outcome_test test;
	u64 operand;
	char fetch[16]; /* in the syntax of kprobe_events */
};

/*
 * @callee names the symbol at a direct branch's target, or is NULL. A branch to a retpoline or to a
 * return thunk counts as the branch that it stands for. Fails if no one value can tell.
 */
bool outcome_plan(int machine, const u8 *code, const struct instruction *instruction,
		  const char *callee, struct branch_outcome *outcome);

bool outcome_is_taken(const struct branch_outcome *outcome, u64 value);
