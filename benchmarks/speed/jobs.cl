// The jobs of speed.cu in OpenCL. Only one block in every `stride` is run.
uint scramble(uint x) {
  x = (x ^ (x >> 15)) * 0x2c1b3c6du + 0x9e3779b9u;
  x = (x ^ (x >> 12)) * 0x297a2d39u;
  return x ^ (x >> 15);
}

#define JOB(name) kernel void name(global uint* out, global const uint* data, int n, int stride)
#define BLOCK (int)(get_group_id(0) * stride)
#define THREAD (BLOCK * 256 + (int)get_local_id(0))

JOB(mandelbrot) {
  float cx = 3.0f * (THREAD % n) / n - 2, cy = 3.0f * (THREAD / n) / n - 1.5f, x = 0, y = 0;
  int k = 0;
  for (; k < 256 && x * x + y * y < 4; k++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  out[get_global_id(0)] = k;
}

JOB(collatz) {
  uint steps = 0;
  for (ulong m = THREAD + 1; m != 1; steps++) m = m % 2 ? 3 * m + 1 : m / 2;
  out[get_global_id(0)] = steps;
}

JOB(search) {
  uint key = scramble(THREAD) % data[n - 1];
  int low = 0, high = n - 1;
  while (low <= high) {
    int middle = (low + high) / 2;
    if (data[middle] == key) {
      low = middle;
      break;
    }
    if (data[middle] < key) low = middle + 1;
    else high = middle - 1;
  }
  out[get_global_id(0)] = low;
}

JOB(materials) {
  uint x = scramble(THREAD);
  for (int bounce = 0; bounce < 12 && x % 11; bounce++) {
    if (x >> 30 == 0) for (int k = 0; k < 4; k++) x = scramble(x);
    else if (x >> 30 == 1) for (int k = 1; k < 12; k++) x = x * x + (x >> k) + 1;
    else x = scramble(x / (THREAD % 1000 + 1) + bounce);
  }
  out[get_global_id(0)] = x;
}

JOB(product) {
  local float ta[16][16], tb[16][16];
  int x = get_local_id(0) % 16, y = get_local_id(0) / 16;
  int col = BLOCK % (n / 16) * 16 + x, row = BLOCK / (n / 16) * 16 + y;
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    ta[y][x] = as_float(data[row * n + base + x]);
    tb[y][x] = as_float(data[(base + y) * n + col]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += ta[y][k] * tb[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = sum;
}
