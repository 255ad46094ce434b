// Drawing on a 16-bit display, and the first steps of recognising a picture.
#include "kernels.h"

static int magnitude(int value) { return value < 0 ? -value : value; }

void draw_line(const Screen *screen, int x0, int y0, int x1, int y1, uint16_t colour) {
    int dx = magnitude(x1 - x0), dy = -magnitude(y1 - y0), right = x0 < x1 ? 1 : -1, down = y0 < y1 ? 1 : -1;
    for (int error = dx + dy; x0 != x1 || y0 != y1;) {
        if (x0 >= 0 && x0 < screen->width && y0 >= 0 && y0 < screen->height)
            screen->pixels[y0 * screen->width + x0] = colour;
        int twice = 2 * error;
        if (twice >= dy)
            error += dy, x0 += right;
        if (twice <= dx)
            error += dx, y0 += down;
    }
}

void blend_mask(const Screen *screen, int left, int top, const uint8_t *mask, int size, uint16_t colour) {
    int red = colour >> 11, green = colour >> 5 & 63, blue = colour & 31;
    for (int y = clamp(top, 0, screen->height); y < clamp(top + size, 0, screen->height); y++)
        for (int x = clamp(left, 0, screen->width); x < clamp(left + size, 0, screen->width); x++) {
            uint16_t *pixel = &screen->pixels[y * screen->width + x];
            int alpha = mask[(y - top) * size + x - left], rest = 256 - alpha;
            if (alpha)
                *pixel = (red * alpha + (*pixel >> 11) * rest) >> 8 << 11 |
                         (green * alpha + (*pixel >> 5 & 63) * rest) >> 8 << 5 |
                         (blue * alpha + (*pixel & 31) * rest) >> 8;
        }
}

void sobel(const uint8_t *in, uint8_t *out, int width, int height) {
    for (int y = 1; y + 1 < height; y++) {
        const uint8_t *above = in + (y - 1) * width, *row = above + width, *below = row + width;
        for (int x = 1; x + 1 < width; x++) {
            int across = above[x + 1] - above[x - 1] + 2 * (row[x + 1] - row[x - 1]) + below[x + 1] - below[x - 1];
            int down = below[x - 1] - above[x - 1] + 2 * (below[x] - above[x]) + below[x + 1] - above[x + 1];
            out[y * width + x] = clamp((magnitude(across) + magnitude(down)) / 4, 0, 255);
        }
    }
}

// A quantised 3 by 3 layer of a neural network, padded with zeros.
void convolve_int8(const Layer *layer, const int8_t *in, const int8_t *weights, int8_t *out) {
    int width = layer->width, height = layer->height, channels = layer->channels;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int filter = 0; filter < layer->filters; filter++) {
                int32_t sum = 0;
                for (int row = y ? 0 : 1; row < 3 && y + row <= height; row++)
                    for (int column = x ? 0 : 1; column < 3 && x + column <= width; column++) {
                        const int8_t *pixel = in + ((y + row - 1) * width + x + column - 1) * channels;
                        const int8_t *weight = weights + ((filter * 3 + row) * 3 + column) * channels;
                        for (int channel = 0; channel < channels; channel++)
                            sum += (pixel[channel] + layer->input_offset) * weight[channel];
                    }
                *out++ = clamp((int64_t)sum * layer->multiplier >> layer->shift, -128, 127);
            }
}
