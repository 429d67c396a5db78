#pragma once
#include <string>
#include <vector>

#define RADIUS 4
#define BOTH __host__ __device__
typedef float real;

struct Grid {
    int nx, ny;
    real spacing[2], *weights;
    static std::vector<Grid> all;

    explicit Grid(const std::string& path) : nx{0}, ny(0) { load(path); }
    void load(const std::string& path);
    BOTH int at(int x, int y) const;
};
