// Scattering by a dielectric body: the time-domain volume integral equation eps E = E0 + curl curl A, marched on in time.
// A is the retarded potential of (eps - 1) E. The cell size, the time step and the speed of light are 1.

// A unit cube's potential at its own centre: (3 ln(2 + sqrt 3) - pi / 2) / (4 pi).
#define SELF_TERM 0.18940053870923704
#define FOUR_PI 12.566370614359172

__device__ double3 operator+(double3 a, double3 b) { return make_double3(a.x + b.x, a.y + b.y, a.z + b.z); }
__device__ double3 operator-(double3 a, double3 b) { return make_double3(a.x - b.x, a.y - b.y, a.z - b.z); }
__device__ double3 operator*(double s, double3 a) { return make_double3(s * a.x, s * a.y, s * a.z); }

// The first `sources` cells are the body. The other observers are their face and edge neighbours.
struct Mesh {
    int sources;
    int observers;
    int side;  // of the cubic grid that holds A; cells are given by their place in it
    int depth; // the past steps that each source keeps
    double eps;

    __device__ int index(int3 cell) const { return (cell.z * side + cell.y) * side + cell.x; }

    // Where a source keeps its field of `ago` steps before the present one, whose slot is `head`.
    __device__ int slot(int source, int head, int ago) const
    {
        return source * depth + (ago > head ? head - ago + depth : head - ago);
    }
};

// The potential at each observer from every other source. No two cells are nearer than 1, so it needs only the past.
__global__ void retarded_sum(Mesh mesh, const int3* __restrict__ cells, const double3* __restrict__ past,
                             double3* retarded, int head)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= mesh.observers) return;
    const int3 here = cells[i];

    double3 sum = make_double3(0.0, 0.0, 0.0);
    for (int j = 0; j < mesh.sources; ++j) {
        if (j == i) continue;
        int dx = here.x - cells[j].x, dy = here.y - cells[j].y, dz = here.z - cells[j].z;
        double distance = sqrt((double)(dx * dx + dy * dy + dz * dz));
        int delay = (int)distance;
        double fraction = distance - delay;
        double3 later = past[mesh.slot(j, head, delay)], earlier = past[mesh.slot(j, head, delay + 1)];
        sum = sum + 1.0 / distance * ((1.0 - fraction) * later + fraction * earlier);
    }
    retarded[i] = (mesh.eps - 1.0) / FOUR_PI * sum;
}

__global__ void predict(Mesh mesh, const double3* past, double3* field, int head)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < mesh.sources) field[i] = 2.0 * past[mesh.slot(i, head, 1)] - past[mesh.slot(i, head, 2)];
}

// Puts A on the grid: the retarded sum, and each source's own present field.
__global__ void add_self_term(Mesh mesh, const int3* cells, const double3* retarded, const double3* field,
                              double3* potential)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= mesh.observers) return;
    double3 a = retarded[i];
    if (i < mesh.sources) a = a + SELF_TERM * (mesh.eps - 1.0) * field[i];
    potential[mesh.index(cells[i])] = a;
}

// Central differences about `a`, along axes with the strides `s` and `t`.
__device__ double3 second_difference(const double3* a, int s) { return a[s] - 2.0 * a[0] + a[-s]; }
__device__ double3 mixed_difference(const double3* a, int s, int t) { return 0.25 * (a[s + t] - a[s - t] - a[t - s] + a[-s - t]); }

// The incident wave is polarised along x and travels along z. `pulse[z]` is its present value in plane z.
__global__ void update_field(Mesh mesh, const int3* cells, const double3* potential, const double* pulse, double3* field)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= mesh.sources) return;
    const double3* a = potential + mesh.index(cells[i]);
    const int row = mesh.side, plane = mesh.side * mesh.side;

    double3 xx = second_difference(a, 1), yy = second_difference(a, row), zz = second_difference(a, plane);
    double3 xy = mixed_difference(a, 1, row), xz = mixed_difference(a, 1, plane), yz = mixed_difference(a, row, plane);
    double3 curl_curl = make_double3(xy.y + xz.z - yy.x - zz.x, xy.x + yz.z - xx.y - zz.y, xz.x + yz.y - xx.z - yy.z);
    field[i] = 1.0 / mesh.eps * (make_double3(pulse[cells[i].z], 0.0, 0.0) + curl_curl);
}

// Stores the new field, and smooths the step before it. `*trace` gets that step's E_x at the source `probe`.
__global__ void correct(Mesh mesh, const double3* field, double3* past, int head, int probe, double* trace)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= mesh.sources) return;
    double3& previous = past[mesh.slot(i, head, 1)];
    previous = 0.5 * previous + 0.25 * (field[i] + past[mesh.slot(i, head, 2)]);
    past[mesh.slot(i, head, 0)] = field[i];
    if (i == probe) *trace = previous.x;
}
