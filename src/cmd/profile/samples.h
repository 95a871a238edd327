/* What tapset/profile.stp prints. */
#pragma once

/* The arguments of each print statement. Some have only the first three. */
enum sample_field {
	SAMPLE_EVENT,
	SAMPLE_TIME,
	SAMPLE_THREAD,
	SAMPLE_NAME,
	SAMPLE_USER_STACK,
	SAMPLE_KERNEL_STACK,
};
