#pragma once
#include "portproof/narrow.h"

PORTPROOF_NARROW(__half, half, 10)
typedef __half half;
typedef __half2 half2;
