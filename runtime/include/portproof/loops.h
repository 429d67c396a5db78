/* What a C program calls in the place of its data directives. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum portproof_action {
    PORTPROOF_CREATE = 0,
    PORTPROOF_IN = 1,
    PORTPROOF_OUT = 2,
    PORTPROOF_PRESENT = 4,
    PORTPROOF_IMPLICIT = 8, /* No clause names it, so a part of it that is present will do. */
    PORTPROOF_FINALIZE = 16,
    PORTPROOF_IF_PRESENT = 32
};

/* As OpenACC's `acc_async_noval` and `acc_async_sync`. */
enum portproof_queue { PORTPROOF_DEFAULT_QUEUE = -1, PORTPROOF_NO_QUEUE = -2 };

/* One `[start:length]`. */
struct portproof_range {
    long start, length;
    long bytes;  /* Of an element. */
    long extent; /* Of the array, or 0 if its type does not say. */
    int holds_pointers;
};

/* One item of a clause. A bare pointer has no ranges. */
struct portproof_section {
    const char* name;
    int action;
    const void* base;
    int rank;
    struct portproof_range ranges[6];
};

/* The subscripts of some accesses through a pointer that is in no clause. */
struct portproof_reach {
    int is_made;
    long least, greatest;
};

struct portproof_range portproof_range_of(int count, const struct portproof_reach* reaches, long bytes);
void portproof_data_begin(const char* place, int count, const struct portproof_section* sections);
void portproof_data_end(void);
void portproof_enter_data(const char* place, int count, const struct portproof_section* sections);
void portproof_exit_data(const char* place, int count, const struct portproof_section* sections);
void portproof_update(const char* place, int count, const struct portproof_section* sections);
void portproof_mint_copy(const char* place, int count, const struct portproof_section* sections);
void portproof_wait(const char* place);

/* All work is done in the order of the program. These tell the watch how much of that order the program has asked for:
 * the queue of the work that follows, and the queues that this work, or with no queue the host, waits for. */
void portproof_use_queue(int queue);
void portproof_await_queue(int queue);
void portproof_await_queues(void);

#ifdef __cplusplus
}
#endif
