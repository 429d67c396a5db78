// What the C library's limits leave to each compiler's own built-ins.
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VALF __builtin_inff()
#define HUGE_VAL __builtin_inf()
#define offsetof(type, member) __builtin_offsetof(type, member)
