// Motor control in fixed point, and attitude estimation in floating point.
#include "kernels.h"

// A full turn is 65536.
void cordic(int32_t angle, int16_t *cosine, int16_t *sine) {
    static const int16_t arctangents[14] = {8192, 4836, 2555, 1297, 651, 326, 163, 81, 41, 20, 10, 5, 3, 1};
    int32_t x = 19890, y = 0, rest = (int16_t)angle;
    if (rest > 16384 || rest < -16384)
        x = -x, rest = (int16_t)(rest + 32768);
    for (int step = 0; step < 14; step++) {
        int32_t dx = y >> step, dy = x >> step;
        if (rest >= 0)
            x -= dx, y += dy, rest -= arctangents[step];
        else
            x += dx, y -= dy, rest += arctangents[step];
    }
    *cosine = x, *sine = y;
}

static int32_t regulate(Regulator *regulator, int32_t error) {
    int32_t limit = regulator->limit;
    regulator->integral = clamp(regulator->integral + (error * regulator->integral_gain >> 12), -limit, limit);
    return clamp(regulator->integral + (error * regulator->proportional >> 12), -limit, limit);
}

// Field-oriented control: currents into the rotor's frame, two regulators, and back to three duty cycles.
void motor_step(Motor *motor, int current_a, int current_b, int32_t angle, int wanted_torque) {
    int16_t cosine, sine;
    cordic(angle, &cosine, &sine);
    int32_t beta = (current_a + 2 * current_b) * 18919 >> 15;
    int32_t direct = regulate(&motor->flux, -((current_a * cosine + beta * sine) >> 15));
    int32_t across = regulate(&motor->torque, wanted_torque - ((beta * cosine - current_a * sine) >> 15));
    int32_t x = (direct * cosine - across * sine) >> 15, y = ((direct * sine + across * cosine) >> 15) * 28378 >> 15;
    int32_t phases[3] = {x, y - x / 2, -y - x / 2}, low = x, high = x;
    for (int phase = 1; phase < 3; phase++) {
        low = phases[phase] < low ? phases[phase] : low;
        high = phases[phase] > high ? phases[phase] : high;
    }
    for (int phase = 0; phase < 3; phase++)
        motor->duty[phase] = 32768 + phases[phase] - (low + high) / 2;
}

// Integrates the gyroscope, and leans towards the measured direction of gravity.
void attitude_step(Quaternion *attitude, const float *gyro, const float *gravity, float seconds) {
    Quaternion q = *attitude;
    float down_x = 2 * (q.x * q.z - q.w * q.y), down_y = 2 * (q.w * q.x + q.y * q.z);
    float down_z = q.w * q.w - q.x * q.x - q.y * q.y + q.z * q.z, half = seconds / 2;
    float x = (gyro[0] + gravity[1] * down_z - gravity[2] * down_y) * half;
    float y = (gyro[1] + gravity[2] * down_x - gravity[0] * down_z) * half;
    float z = (gyro[2] + gravity[0] * down_y - gravity[1] * down_x) * half;
    Quaternion turned = {q.w - q.x * x - q.y * y - q.z * z, q.x + q.w * x + q.y * z - q.z * y,
                         q.y + q.w * y - q.x * z + q.z * x, q.z + q.w * z + q.x * y - q.y * x};
    // One Newton step keeps a length that is already near 1.
    float scale = (3 - turned.w * turned.w - turned.x * turned.x - turned.y * turned.y - turned.z * turned.z) / 2;
    *attitude = (Quaternion){turned.w * scale, turned.x * scale, turned.y * scale, turned.z * scale};
}
