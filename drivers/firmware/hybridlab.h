/* The device end of hybridlab's wire protocol: C99, with no allocation and no library beyond string.h.
 *
 * Call hl_start once, hl_receive with every byte from the host, and hl_tick every hl_period seconds.
 * None of them may interrupt another. All values are SI. docs/protocol.md describes the behaviour.
 */
#ifndef HYBRIDLAB_H
#define HYBRIDLAB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each may be raised to 16, here or for the whole build. */
#ifndef HL_MOST_CHANNELS
#define HL_MOST_CHANNELS 3
#endif
#ifndef HL_MOST_EXTRAS
#define HL_MOST_EXTRAS 4
#endif

#define HL_MOST_MEASURED (2 * HL_MOST_CHANNELS + HL_MOST_EXTRAS)
#define HL_LONGEST_REQUEST (50 + 16 * HL_MOST_CHANNELS)

enum { HL_EMERGENCY_STOP = 1, HL_GUARD_OPEN = 2, HL_PRESSURE_LOW = 4 };

typedef struct {
    float stroke, velocity, force, tracking;
} hl_limits;

typedef struct {
    /* Identity, calibration id, units ("m,N") and the name of each extra channel, joined by "\n". */
    const char *names;
    uint8_t channels, extras;
    bool emulated;
    const hl_limits *limits; /* one for each channel; a host can only tighten them */
    float servo_period;      /* the tick; a real-time test shortens it to divide its step */
    float shortest_period;   /* a test that needs a faster tick is refused */
    float stop_time;         /* for braking to rest in real time */

    /* Command every channel: all displacements, then velocities, then accelerations. */
    void (*drive)(const float *command);
    /* Measure every channel: all displacements, then forces, then extra channels. */
    void (*sense)(float *measured);
    /* The sum of those of HL_EMERGENCY_STOP, HL_GUARD_OPEN and HL_PRESSURE_LOW that apply now. */
    uint8_t (*interlocks)(void);
    /* Queue bytes for the host without waiting. Dropping them when the queue is full is safe. */
    void (*send)(const uint8_t *bytes, size_t count);
} hl_config;

/* Private to hybridlab.c, and here only so that it can be allocated statically. */
typedef struct {
    const hl_config *config;

    uint8_t in[HL_LONGEST_REQUEST], out[64];
    uint16_t in_count, out_count;
    uint32_t out_crc;
    bool escaped;

    bool greeted, armed, real_time, held;
    uint8_t fault, channel, interlocks;
    uint32_t uptime, ticket, test_id, newest, done, last_hold, quiet, watchdog;
    hl_limits limits[HL_MOST_CHANNELS];
    float period, speed, tolerance, settle, average, timeout;

    uint8_t motion;
    float position[HL_MOST_CHANNELS], previous[HL_MOST_CHANNELS], target[3 * HL_MOST_CHANNELS];
    float bias[HL_MOST_CHANNELS]; /* what the servo needs on top of a position to stand there */
    float measured[HL_MOST_MEASURED], reading[HL_MOST_MEASURED];
    bool late;

    float rate[HL_MOST_CHANNELS]; /* of the ramp, or at the start of braking */
    float mean[HL_MOST_MEASURED];
    int32_t left, patience, settling, taken;
    bool arrived;

    float offset[HL_MOST_CHANNELS];
    int32_t substeps, phase, age, oldest, blend;
} hl_device;

/* False if the configuration is unusable; the device must then not be used. It keeps the pointer. */
bool hl_start(hl_device *device, const hl_config *config);
void hl_receive(hl_device *device, const uint8_t *bytes, size_t count);
/* `overrun` says that this call is itself late, so that a step due now counts as missed. */
void hl_tick(hl_device *device, bool overrun);
/* Changes only when the device is armed. */
float hl_period(const hl_device *device);

#ifdef __cplusplus
}
#endif
#endif
