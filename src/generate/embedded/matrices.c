/* Numeric kernels: deep loop nests, many pointers and strides, and floating-point pressure. */

double sqrt(double);
void report_step(int step, double error);

/* Multiplies in tiles of two rows by three columns. */
void multiply_tiles(int rows, int columns, int inner, const double *a, int a_stride, const double *b, int b_stride,
                    double *restrict c, int c_stride) {
    for (int i = 0; i + 2 <= rows; i += 2)
        for (int j = 0; j + 3 <= columns; j += 3) {
            double c00 = 0, c01 = 0, c02 = 0, c10 = 0, c11 = 0, c12 = 0;
            for (int k = 0; k < inner; k++) {
                double upper = a[i * a_stride + k], lower = a[(i + 1) * a_stride + k];
                const double *row = b + k * b_stride + j;
                c00 += upper * row[0], c01 += upper * row[1], c02 += upper * row[2];
                c10 += lower * row[0], c11 += lower * row[1], c12 += lower * row[2];
            }
            double *out = c + i * c_stride + j;
            out[0] = c00, out[1] = c01, out[2] = c02;
            out += c_stride;
            out[0] = c10, out[1] = c11, out[2] = c12;
        }
}

/* Gaussian elimination with row exchanges. Returns the determinant. */
double eliminate(int n, double *m, int stride, double *right, int *exchanges) {
    double determinant = 1;
    for (int column = 0; column < n; column++) {
        int pivot = column;
        for (int row = column + 1; row < n; row++)
            if (__builtin_fabs(m[row * stride + column]) > __builtin_fabs(m[pivot * stride + column])) pivot = row;
        exchanges[column] = pivot;
        double *top = m + column * stride, *chosen = m + pivot * stride;
        if (pivot != column) {
            for (int k = 0; k < n; k++) {
                double held = top[k];
                top[k] = chosen[k], chosen[k] = held;
            }
            double held = right[column];
            right[column] = right[pivot], right[pivot] = held;
            determinant = -determinant;
        }
        if (top[column] == 0) return 0;
        determinant *= top[column];
        for (int row = column + 1; row < n; row++) {
            double factor = m[row * stride + column] / top[column];
            for (int k = column; k < n; k++) m[row * stride + k] -= factor * top[k];
            right[row] -= factor * right[column];
        }
    }
    return determinant;
}

/* A three-by-three filter whose weights compete with the pointers for registers. */
void filter_image(const unsigned char *in, unsigned char *restrict out, int width, int height, int stride,
                  const int weights[9], int shift) {
    for (int y = 1; y + 1 < height; y++) {
        const unsigned char *above = in + (y - 1) * stride, *here = above + stride, *below = here + stride;
        for (int x = 1; x + 1 < width; x++) {
            int sum = weights[0] * above[x - 1] + weights[1] * above[x] + weights[2] * above[x + 1];
            sum += weights[3] * here[x - 1] + weights[4] * here[x] + weights[5] * here[x + 1];
            sum += weights[6] * below[x - 1] + weights[7] * below[x] + weights[8] * below[x + 1];
            sum >>= shift;
            out[y * stride + x] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
        }
    }
}

struct body { double x, y, z, vx, vy, vz, mass; };

/* Floating-point values that are live across calls. */
void attract(struct body *bodies, int count, int steps, double interval, double softening) {
    for (int step = 0; step < steps; step++) {
        double potential = 0;
        for (int i = 0; i < count; i++) {
            struct body self = bodies[i];
            for (int j = 0; j < count; j++) {
                double dx = bodies[j].x - self.x, dy = bodies[j].y - self.y, dz = bodies[j].z - self.z;
                double square = dx * dx + dy * dy + dz * dz + softening, distance = sqrt(square);
                double pull = interval * bodies[j].mass / (square * distance);
                self.vx += dx * pull, self.vy += dy * pull, self.vz += dz * pull;
                potential -= self.mass * bodies[j].mass / distance;
            }
            bodies[i].vx = self.vx, bodies[i].vy = self.vy, bodies[i].vz = self.vz;
        }
        report_step(step, potential);
    }
}

/* Relaxes a sparse system until the corrections are small. */
int relax_sparse(int rows, const int *starts, const int *columns, const float *entries, const float *diagonal,
                 const float *right, float *x, float damping, float tolerance, int most_steps) {
    for (int step = 0; step < most_steps; step++) {
        float error = 0;
        for (int row = 0; row < rows; row++) {
            float rest = right[row];
            for (int at = starts[row]; at < starts[row + 1]; at++) rest -= entries[at] * x[columns[at]];
            float change = damping * (rest / diagonal[row] - x[row]);
            x[row] += change;
            error += change * change;
        }
        if (step % 64 == 0) report_step(step, error);
        if (error < tolerance) return step;
    }
    return -1;
}
