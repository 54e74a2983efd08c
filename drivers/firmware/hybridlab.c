#include "hybridlab.h"

#include <string.h>

enum { VERSION = 1, HEADER = 9, ARM_TERMS = 37, CHECKSUM = 4, LONGEST_MESSAGE = 512 };
enum { HELLO = 1, ARM, TARGET, HOLD, STOP, HEARTBEAT, QUERY, INFO = 0x81, STATUS, READING };
enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };
enum { FLAG_ARMED = 8, FLAG_YOURS = 16, FLAG_MOVING = 32 };
enum { STANDING, APPROACHING, STREAMING, BRAKING };
enum {
    NONE, EMERGENCY_STOP, GUARD_OPEN, PRESSURE_LOW, STROKE, VELOCITY, FORCE, TRACKING, NOT_FINITE,
    WATCHDOG, LATE, NOT_SETTLED, SEQUENCE, NOT_ARMED, BUSY, SETTINGS, RESET
};

#define LONGEST_WAIT 3600.0f
/* How far an actuator without pressure may sag before the command follows: in m, and as a share of the stroke. */
#define SLACK 0.001f
#define SLACK_SHARE 0.01f
#define CRC_START UINT32_C(0xFFFFFFFF)
#define CRC_RESIDUE UINT32_C(0xDEBB20E3)
#define EACH_CHANNEL(i) for (int i = 0; i < d->config->channels; i++)

/* A fault in the low byte, and above it the channel that it concerns, counted from 1. */
typedef uint16_t trip;

static trip on(uint8_t fault, int channel) { return (trip)(fault | (channel + 1) << 8); }

/* ---- Numbers ---- */

static float magnitude(float x) { return x < 0 ? -x : x; }
static float least(float x, float y) { return x < y ? x : y; }
static float clamp(float x, float low, float high) { return x < low ? low : least(x, high); }

static uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* By its bits, which no compiler option can optimise away. */
static bool is_finite(float x) { return (bits_of(x) >> 23 & 0xFF) != 0xFF; }
static bool is_positive(float x) { return bits_of(x) - 1 < UINT32_C(0x7F800000); }

static bool all_finite(const hl_device *d, const float *values) {
    EACH_CHANNEL(i) if (!is_finite(values[i])) return false;
    return true;
}

/* Rounded up, but not for the sake of a rounding error. */
static int32_t ticks(float duration, float period) {
    float count = clamp(duration / period - 1e-3f, 0, 1e9f);
    int32_t whole = (int32_t)count;
    return whole + ((float)whole < count);
}

static int32_t ticks_or_one(float duration, float period) {
    int32_t count = ticks(duration, period);
    return count ? count : 1;
}

static int measured_count(const hl_device *d) { return 2 * d->config->channels + d->config->extras; }

static uint32_t get32(const uint8_t *at) {
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static float get_real(const uint8_t *reals, int index) {
    uint32_t bits = get32(reals + 4 * index);
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static uint32_t crc_with(uint32_t crc, uint8_t byte) {
    static const uint32_t table[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
        0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C};
    crc ^= byte;
    crc = crc >> 4 ^ table[crc & 15];
    return crc >> 4 ^ table[crc & 15];
}

/* ---- Messages to the host ---- */

static void flush(hl_device *d) {
    d->config->send(d->out, d->out_count);
    d->out_count = 0;
}

static void emit(hl_device *d, uint8_t byte) {
    if (d->out_count == sizeof d->out) flush(d);
    d->out[d->out_count++] = byte;
}

static void put8(hl_device *d, uint8_t byte) {
    d->out_crc = crc_with(d->out_crc, byte);
    if (byte == END || byte == ESCAPE) {
        emit(d, ESCAPE);
        byte = byte == END ? ESCAPED_END : ESCAPED_ESCAPE;
    }
    emit(d, byte);
}

static void put32(hl_device *d, uint32_t value) {
    for (int i = 0; i < 4; i++) put8(d, (uint8_t)(value >> 8 * i));
}

static void put_reals(hl_device *d, const float *values, int count) {
    for (int i = 0; i < count; i++) put32(d, bits_of(values[i]));
}

static void begin(hl_device *d, uint8_t kind, uint32_t test_id, uint32_t sequence) {
    emit(d, END);
    d->out_crc = CRC_START;
    put8(d, kind);
    put32(d, test_id);
    put32(d, sequence);
}

static void finish(hl_device *d) {
    put32(d, ~d->out_crc);
    emit(d, END);
    flush(d);
}

static void send_info(hl_device *d, uint32_t test_id, uint32_t sequence) {
    const hl_config *config = d->config;
    begin(d, INFO, test_id, sequence);
    put8(d, VERSION);
    put8(d, config->channels);
    put8(d, config->extras);
    put8(d, config->emulated);
    EACH_CHANNEL(i) {
        const hl_limits *own = &config->limits[i];
        const float values[] = {own->stroke, own->velocity, own->force, own->tracking};
        put_reals(d, values, 4);
    }
    for (const char *letter = config->names; *letter; letter++) put8(d, (uint8_t)*letter);
    finish(d);
}

static void send_status(hl_device *d, uint8_t request, uint32_t test_id, uint32_t sequence, trip refusal) {
    uint8_t flags = d->interlocks;
    if (d->armed) flags |= test_id == d->test_id ? FLAG_ARMED | FLAG_YOURS : FLAG_ARMED;
    if (d->motion != STANDING) flags |= FLAG_MOVING;
    begin(d, STATUS, test_id, sequence);
    put8(d, request);
    put8(d, (uint8_t)refusal);
    put8(d, d->fault);
    put8(d, request == ARM ? (uint8_t)(refusal >> 8) : d->channel);
    put8(d, flags);
    put32(d, d->ticket);
    put32(d, d->done);
    put_reals(d, d->measured, measured_count(d));
    finish(d);
}

static void send_reading(hl_device *d) {
    begin(d, READING, d->test_id, d->done);
    put8(d, d->late);
    put_reals(d, d->reading, measured_count(d));
    finish(d);
}

static void complete_step(hl_device *d, const float *values, bool late) {
    memcpy(d->reading, values, sizeof d->reading);
    d->late = late;
    d->done++;
    send_reading(d);
}

/* ---- Protection ---- */

static uint8_t read_interlocks(hl_device *d) {
    d->interlocks = d->config->interlocks() & (HL_EMERGENCY_STOP | HL_GUARD_OPEN | HL_PRESSURE_LOW);
    if (d->interlocks & HL_EMERGENCY_STOP) return EMERGENCY_STOP;
    if (d->interlocks & HL_GUARD_OPEN) return GUARD_OPEN;
    return d->interlocks ? PRESSURE_LOW : NONE;
}

static trip check_measurements(const hl_device *d) {
    EACH_CHANNEL(i) {
        float displacement = d->measured[i], force = d->measured[d->config->channels + i];
        float error = displacement - d->position[i];
        if (!is_finite(error) || !is_finite(force)) return on(NOT_FINITE, i);
        if (magnitude(displacement) > d->limits[i].stroke) return on(STROKE, i);
        if (magnitude(force) > d->limits[i].force) return on(FORCE, i);
        if (magnitude(error) > d->limits[i].tracking) return on(TRACKING, i);
    }
    return NONE;
}

static trip check_target(const hl_device *d, const float *target, uint32_t step) {
    int count = d->config->channels;
    for (int i = 0; i < 3 * count; i++)
        if (!is_finite(target[i])) return on(NOT_FINITE, i % count);
    EACH_CHANNEL(i) if (magnitude(target[i]) > d->limits[i].stroke) return on(STROKE, i);
    if (!d->real_time) return NONE;
    float interval = (float)(step - d->newest) * (float)d->substeps * d->period;
    EACH_CHANNEL(i) {
        float top = d->limits[i].velocity;
        if (magnitude(target[i] - d->target[i]) > top * interval || magnitude(target[count + i]) > top)
            return on(VELOCITY, i);
    }
    return NONE;
}

static void halt(hl_device *d, uint8_t fault) {
    /* With these, any further travel is worse than an abrupt halt. A lockstep ramp is slow, and simply ends. */
    bool at_once = (fault >= EMERGENCY_STOP && fault <= PRESSURE_LOW) || fault == FORCE || fault == TRACKING;
    if (at_once || d->motion == APPROACHING) {
        /* An actuator lags, and would go on to its command. A tracking fault may be the sensor's. */
        bool lagging = at_once && d->motion != STANDING;
        if (lagging && fault != TRACKING && all_finite(d, d->measured))
            EACH_CHANNEL(i) d->position[i] = d->measured[i];
        d->motion = STANDING;
    } else if (d->motion == STREAMING) {
        EACH_CHANNEL(i) d->rate[i] = (d->position[i] - d->previous[i]) / d->period;
        d->left = ticks_or_one(d->config->stop_time, d->period);
        d->motion = BRAKING;
    }
}

static void disarm(hl_device *d, trip cause) {
    bool was_armed = d->armed;
    d->armed = false;
    d->fault = (uint8_t)cause;
    d->channel = (uint8_t)(cause >> 8);
    d->ticket++;
    halt(d, d->fault);
    if (was_armed && cause) send_status(d, 0, d->test_id, 0, NONE);
}

/* ---- Lockstep: ramp in a straight line, come within tolerance, settle, and average ---- */

static void start_approach(hl_device *d) {
    float duration = 0;
    EACH_CHANNEL(i) {
        float own = magnitude(d->target[i] - d->position[i]) / least(d->speed, d->limits[i].velocity);
        if (own > duration) duration = own;
    }
    d->left = ticks_or_one(duration, d->period);
    EACH_CHANNEL(i) d->rate[i] = (d->target[i] - d->position[i]) / ((float)d->left * d->period);
    d->patience = ticks(d->timeout, d->period);
    d->settling = ticks(d->settle, d->period);
    d->taken = 0;
    d->arrived = false;
    d->motion = APPROACHING;
}

static void advance_approach(hl_device *d, float *command) {
    if (d->left) d->left--;
    EACH_CHANNEL(i) {
        command[i] = d->target[i] - d->rate[i] * (float)d->left * d->period;
        command[d->config->channels + i] = d->left ? d->rate[i] : 0;
    }
}

static trip observe_approach(hl_device *d) {
    if (d->left) return NONE;
    EACH_CHANNEL(i) {
        if (!d->arrived && magnitude(d->measured[i] - d->target[i]) > d->tolerance)
            return d->patience-- ? NONE : on(NOT_SETTLED, i);
    }
    d->arrived = true;
    if (d->settling) {
        d->settling--;
        return NONE;
    }
    if (!d->taken++) memcpy(d->mean, d->measured, sizeof d->mean);
    for (int i = 0; i < measured_count(d); i++) d->mean[i] += (d->measured[i] - d->mean[i]) / (float)d->taken;
    if (d->taken == ticks_or_one(d->average, d->period)) {
        d->motion = STANDING;
        complete_step(d, d->mean, false);
    }
    return NONE;
}

/* ---- Real time: follow the parabola of the newest target, and blend from one to the next ---- */

static float parabola(const hl_device *d, int channel) {
    const float *target = d->target + channel, time = (float)d->age * d->period;
    int count = d->config->channels;
    return target[0] + time * (target[count] + 0.5f * time * target[2 * count]);
}

static void aim_stream(hl_device *d) {
    d->age = (int32_t)(d->done + 1 - d->newest) * d->substeps - d->substeps + d->phase;
    /* On time, the command meets the target at its instant. Late, it rejoins as slowly as it strayed. */
    int32_t blend = d->age < 0 ? -d->age : d->age + d->substeps;
    if (blend > d->blend) d->blend = blend;
    EACH_CHANNEL(i) d->offset[i] = d->position[i] - parabola(d, i);
    d->motion = STREAMING;
}

static trip advance_stream(hl_device *d, float *command) {
    if (++d->age > d->oldest) return LATE;
    float remaining = d->blend ? (float)(d->blend - 1) / (float)d->blend : 0;
    if (d->blend) d->blend--;
    int count = d->config->channels;
    EACH_CHANNEL(i) {
        float top = d->limits[i].velocity, before = d->position[i], a = d->target[2 * count + i];
        d->offset[i] *= remaining;
        float x = clamp(parabola(d, i) + d->offset[i], before - top * d->period, before + top * d->period);
        float braking = 0.5f * d->config->stop_time * (x - before) / d->period;
        if (!is_finite(x) || magnitude(x + braking) > d->limits[i].stroke) return on(STROKE, i);
        command[i] = x;
        command[count + i] = clamp(d->target[count + i] + (float)d->age * d->period * a, -top, top);
        command[2 * count + i] = a;
    }
    return NONE;
}

static void observe_stream(hl_device *d, bool overrun) {
    d->phase = (d->phase + 1) % d->substeps;
    if (!d->phase) complete_step(d, d->measured, overrun || d->newest <= d->done);
}

/* ---- The servo tick ---- */

static void advance_brake(hl_device *d, float *command) {
    float share = (float)--d->left / (float)ticks_or_one(d->config->stop_time, d->period);
    EACH_CHANNEL(i) {
        command[d->config->channels + i] = d->rate[i] * share;
        command[i] = d->position[i] + d->rate[i] * share * d->period;
    }
    if (!d->left) d->motion = STANDING;
}

/* Follow an actuator that sags, so that it does not jump afterwards. Not closely, and not outwards past the
 * stroke: with some pressure left, it would chase its own offset. */
static float trailing(float command, float measured, float stroke) {
    float slack = least(SLACK, SLACK_SHARE * stroke);
    if (magnitude(command) > stroke) stroke = magnitude(command);
    return clamp(clamp(command, measured - slack, measured + slack), -stroke, stroke);
}

static void stand(const hl_device *d, float *command) {
    const float *where = all_finite(d, d->position) ? d->position : d->measured;
    bool sagging = d->interlocks & HL_PRESSURE_LOW && all_finite(d, d->measured);
    EACH_CHANNEL(i) command[i] = sagging ? trailing(where[i], d->measured[i], d->limits[i].stroke) : where[i];
}

static trip advance(hl_device *d) {
    float command[3 * HL_MOST_CHANNELS] = {0};
    if (d->motion == STREAMING) {
        trip cause = advance_stream(d, command);
        if (cause) return cause;
    } else if (d->motion == APPROACHING) {
        advance_approach(d, command);
    } else if (d->motion == BRAKING) {
        advance_brake(d, command);
    } else {
        stand(d, command);
    }
    memcpy(d->previous, d->position, sizeof d->position);
    memcpy(d->position, command, sizeof d->position);
    EACH_CHANNEL(i) command[i] += d->bias[i];
    if (all_finite(d, command)) d->config->drive(command);
    d->config->sense(d->measured);
    return NONE;
}

void hl_tick(hl_device *d, bool overrun) {
    d->uptime++;
    trip cause = read_interlocks(d);
    if (cause && (cause != d->fault || d->armed)) disarm(d, cause);
    cause = d->armed && ++d->quiet > d->watchdog ? WATCHDOG : advance(d);
    if (cause) {
        disarm(d, cause);
        advance(d);
    }
    if (!d->armed) return;
    cause = check_measurements(d);
    if (!cause && d->motion == APPROACHING) cause = observe_approach(d);
    if (cause) disarm(d, cause);
    if (d->motion == STREAMING) observe_stream(d, overrun);
}

/* ---- Requests from the host ---- */

static bool workable(const hl_device *d, const uint8_t *reals) {
    enum { MAY_BE_ZERO = 1 << 2 | 1 << 5 | 1 << 6 | 1 << 7, NO_WAIT = 1 << 3 | 1 << 4 };
    for (int i = 0; i < 8 + 4 * d->config->channels; i++) {
        float value = get_real(reals, i);
        bool zero = i < 8 && MAY_BE_ZERO >> i & 1 && !(bits_of(value) << 1);
        if (!zero && !is_positive(value)) return false;
        if (i < 8 && !(NO_WAIT >> i & 1) && value > LONGEST_WAIT) return false;
    }
    return true;
}

static trip take_terms(hl_device *d, bool real_time, const uint8_t *reals) {
    const hl_config *config = d->config;
    if (!workable(d, reals)) return SETTINGS;
    float dt = get_real(reals, 0);
    d->substeps = ticks_or_one(dt, config->servo_period);
    float period = real_time ? dt / (float)d->substeps : config->servo_period;
    if (period < config->shortest_period) return SETTINGS;
    d->real_time = real_time;
    d->period = period;
    d->watchdog = (uint32_t)ticks(get_real(reals, 1), period);
    d->oldest = d->substeps + ticks(get_real(reals, 2), period);
    d->speed = get_real(reals, 3);
    d->tolerance = get_real(reals, 4);
    d->settle = get_real(reals, 5);
    d->average = get_real(reals, 6);
    d->timeout = get_real(reals, 7);
    EACH_CHANNEL(i) {
        d->limits[i].stroke = least(config->limits[i].stroke, get_real(reals, 8 + 4 * i));
        d->limits[i].velocity = least(config->limits[i].velocity, get_real(reals, 9 + 4 * i));
        d->limits[i].force = least(config->limits[i].force, get_real(reals, 10 + 4 * i));
        d->limits[i].tracking = least(config->limits[i].tracking, get_real(reals, 11 + 4 * i));
    }
    return NONE;
}

/* A servo stands a little off its command. A target of where it stands must leave that command as it is. */
static trip count_from_here(hl_device *d) {
    EACH_CHANNEL(i) {
        if (magnitude(d->bias[i] + d->position[i] - d->measured[i]) > d->limits[i].tracking) return on(TRACKING, i);
    }
    EACH_CHANNEL(i) {
        d->bias[i] += d->position[i] - d->measured[i];
        d->position[i] = d->previous[i] = d->target[i] = d->measured[i];
    }
    return NONE;
}

static trip arm(hl_device *d, uint32_t test_id, const uint8_t *body, int size) {
    if (d->armed || d->motion != STANDING) return BUSY;
    if (size != ARM_TERMS + 16 * d->config->channels) return SETTINGS;
    if (get32(body) != d->ticket || test_id == d->test_id) return SEQUENCE;
    trip refusal = read_interlocks(d);
    if (!refusal) refusal = take_terms(d, body[4] & 1, body + 5);
    if (refusal) return refusal;
    d->config->sense(d->measured);
    refusal = check_measurements(d);
    if (!refusal) refusal = count_from_here(d);
    if (refusal) return refusal;
    d->armed = true;
    d->held = false;
    d->test_id = test_id;
    d->fault = d->channel = NONE;
    d->newest = d->done = d->last_hold = d->quiet = 0;
    d->phase = d->blend = 0;
    return NONE;
}

static void take_target(hl_device *d, uint32_t step, const uint8_t *reals) {
    if (step <= d->newest || d->held) {
        if (step && step == d->done) send_reading(d);
        else send_status(d, TARGET, d->test_id, step, NONE);
        return;
    }
    float target[3 * HL_MOST_CHANNELS] = {0};
    for (int i = 0; i < 3 * d->config->channels; i++) target[i] = get_real(reals, i);
    trip cause = step > d->done + 1 ? SEQUENCE : check_target(d, target, step);
    if (cause) {
        disarm(d, cause);
        return;
    }
    memcpy(d->target, target, sizeof target);
    d->newest = step;
    if (d->real_time) aim_stream(d);
    else start_approach(d);
}

static void hold(hl_device *d, uint32_t sequence, bool held) {
    if (sequence <= d->last_hold) return;
    if (held) halt(d, NONE);
    else if (d->held && d->newest > d->done) start_approach(d);
    d->last_hold = sequence;
    d->held = held;
}

static void obey(hl_device *d, const uint8_t *message, int size) {
    uint8_t kind = message[0];
    uint32_t test_id = get32(message + 1), sequence = get32(message + 5);
    const uint8_t *body = message + HEADER;
    bool ours = d->armed && test_id == d->test_id;
    if (kind == HELLO) {
        /* No two starts share a ticket, so an ARM from before a restart stays void. */
        if (!d->greeted) d->ticket = test_id ^ d->uptime * UINT32_C(2654435761);
        d->greeted = true;
        send_info(d, test_id, sequence);
        return;
    }
    if (kind < HELLO || kind > QUERY) return;
    if (ours) d->quiet = 0;
    if (kind == HEARTBEAT || (kind == TARGET && size != 12 * d->config->channels)) return;
    if (kind == TARGET && ours) {
        take_target(d, sequence, body);
        return;
    }
    trip refusal = NONE;
    if (!d->greeted) refusal = RESET;
    else if (kind == TARGET) refusal = NOT_ARMED;
    else if (kind == ARM && !ours) refusal = arm(d, test_id, body, size);
    else if (ours && (kind == STOP || (kind == HOLD && d->real_time))) disarm(d, NONE);
    else if (ours && kind == HOLD && size == 1) hold(d, sequence, body[0] != 0);
    send_status(d, kind, test_id, sequence, refusal);
}

static void end_frame(hl_device *d) {
    if (!d->escaped && d->in_count >= HEADER + CHECKSUM && d->in_count <= sizeof d->in) {
        uint32_t crc = CRC_START;
        for (int i = 0; i < d->in_count; i++) crc = crc_with(crc, d->in[i]);
        if (crc == CRC_RESIDUE) obey(d, d->in, d->in_count - HEADER - CHECKSUM);
    }
    d->in_count = 0;
    d->escaped = false;
}

static void store(hl_device *d, uint8_t byte) {
    /* One past the end marks a frame that is too long. */
    if (d->in_count < sizeof d->in) d->in[d->in_count] = byte;
    if (d->in_count <= sizeof d->in) d->in_count++;
}

void hl_receive(hl_device *d, const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t byte = bytes[i];
        if (byte == END) {
            end_frame(d);
        } else if (d->escaped) {
            d->escaped = false;
            if (byte == ESCAPED_END || byte == ESCAPED_ESCAPE) store(d, byte == ESCAPED_END ? END : ESCAPE);
            else d->in_count = sizeof d->in + 1;
        } else if (byte == ESCAPE) {
            d->escaped = true;
        } else {
            store(d, byte);
        }
    }
}

bool hl_start(hl_device *d, const hl_config *config) {
    memset(d, 0, sizeof *d);
    d->config = config;
    if (!config->channels || config->channels > HL_MOST_CHANNELS || config->extras > HL_MOST_EXTRAS) return false;
    if (HEADER + 4 + 16u * config->channels + strlen(config->names) > LONGEST_MESSAGE) return false;
    if (!is_positive(config->shortest_period) || config->servo_period < config->shortest_period) return false;
    EACH_CHANNEL(i) {
        const hl_limits *own = &config->limits[i];
        if (!is_positive(own->stroke) || !is_positive(own->velocity)) return false;
        if (!is_positive(own->force) || !is_positive(own->tracking)) return false;
        d->limits[i] = *own;
    }
    d->period = config->servo_period;
    read_interlocks(d);
    config->sense(d->measured);
    EACH_CHANNEL(i) d->position[i] = d->measured[i];
    return true;
}

float hl_period(const hl_device *d) { return d->period; }
