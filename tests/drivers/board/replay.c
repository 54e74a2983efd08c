/* Feeds standard input to a device, with a tick after each frame. Built with the sanitizers. */
#include <stdio.h>
#include <stdlib.h>

#include "hybridlab.h"

static const hl_limits limits[] = {{0.1f, 1.0f, 2e4f, 0.01f}};
static float position;

static void drive(const float *command) {
    if (!(command[0] >= -limits[0].stroke && command[0] <= limits[0].stroke)) abort();
    position = command[0];
}

static void sense(float *measured) {
    measured[0] = position;
    measured[1] = 1e5f * position;
}

static uint8_t interlocks(void) { return 0; }
static void send(const uint8_t *bytes, size_t count) { fwrite(bytes, 1, count, stdout); }

int main(void) {
    static const hl_config config = {"bay\n\nm,N", 1, 0, false, limits, 1e-3f, 5e-5f, 0.02f,
                                     drive, sense, interlocks, send};
    static hl_device device;
    if (!hl_start(&device, &config)) return 1;
    for (int next; (next = getchar()) != EOF;) {
        uint8_t byte = (uint8_t)next;
        hl_receive(&device, &byte, 1);
        if (byte == 0xC0) hl_tick(&device, false);
    }
    return 0;
}
