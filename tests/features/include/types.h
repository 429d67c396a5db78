#pragma once
typedef double real;
typedef struct Step { char tag; double dt; float w[3]; } Step;
