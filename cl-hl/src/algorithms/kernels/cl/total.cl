// The Total of some elements: what a reduction or a scan knows of them, in terms of the type ACC.
//
// `combine` takes the totals of two neighbouring runs, the earlier one first.

#if defined(IS_MIN) || defined(IS_ARGMIN)
#define OPERATION LESSER
#elif defined(IS_MAX) || defined(IS_ARGMAX)
#define OPERATION GREATER
#else
#define OPERATION PLUS
#endif

#if defined(IS_ARGMIN) || defined(IS_ARGMAX)

typedef struct {
    ACC value;
    ulong index;
} Total;

#define NEUTRAL {IDENTITY, ULONG_MAX}

// Any number beats a NaN.
INLINE bool beats(ACC a, ACC b) {
#ifdef IS_ARGMIN
    return a == a && !(a >= b);
#else
    return a == a && !(a <= b);
#endif
}

// Items are interleaved, so the index decides a tie.
INLINE Total combine(Total a, Total b) {
    if (beats(b.value, a.value) || (!beats(a.value, b.value) && b.index < a.index)) a = b;
    return a;
}

#elif defined(IS_MOMENTS)

// The mean, and the sum of the squared distances from it.
typedef struct {
    ACC value, squares;
    ulong count;
} Total;

#define NEUTRAL {0, 0, 0}

// Chan's update, which subtracts no large sums.
INLINE Total combine(Total a, Total b) {
    if (a.count == 0) return b;
    if (b.count == 0) return a;
    const ACC gap = b.value - a.value, step = gap * ((ACC)b.count / (ACC)(a.count + b.count));
    a.value += step;
    a.squares += b.squares + gap * step * (ACC)a.count;
    a.count += b.count;
    return a;
}

#elif defined(IS_SEGMENTED)

// The sum from the last head on, and whether there is a head.
typedef struct {
    ACC value;
    uint has_head;
} Total;

#define NEUTRAL {0, 0}

INLINE Total combine(Total a, Total b) {
    b.value = b.has_head ? b.value : a.value + b.value;
    b.has_head |= a.has_head;
    return b;
}

#else

typedef struct {
    ACC value;
} Total;

#define NEUTRAL {IDENTITY}

INLINE Total combine(Total a, Total b) {
    a.value = OPERATION(a.value, b.value);
    return a;
}

#endif

INLINE Total neutral(void) {
    const Total total = NEUTRAL;
    return total;
}

INLINE Total total_of(ACC value) {
    Total total = NEUTRAL;
    total.value = value;
    return total;
}

#define TOTAL_WORDS (sizeof(Total) / 4)

typedef union {
    Total all;
    uint word[TOTAL_WORDS];
} Words;
