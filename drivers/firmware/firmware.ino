// One actuator whose servo controller takes an analogue position command, on a 32-bit board with a DAC.
// This sketch has run against a simulated board only. Change every constant to suit your rig.
#include <Arduino.h>

#include "hybridlab.h"

const int COMMAND_PIN = A0, DISPLACEMENT_PIN = A1, FORCE_PIN = A2;
// Each contact closes to ground while all is well, so that a broken wire trips too.
const int EMERGENCY_STOP_PIN = 2, GUARD_PIN = 3, PRESSURE_PIN = 4;
// While the board boots, its DAC asks for full retraction. Wire this pin, with a pull-down resistor, so that the
// servo valve works only while it is high.
const int ENABLE_PIN = 5;

const int BITS = 12;
const float MIDDLE = 1 << (BITS - 1);
const float METRES_PER_COUNT = 0.15f / MIDDLE, NEWTONS_PER_COUNT = 60e3f / MIDDLE;
// Keep the limits inside the sensors' ranges: a saturated reading never trips.
const hl_limits LIMITS[] = {{/* stroke */ 0.12f, /* velocity */ 1.0f, /* force */ 50e3f, /* tracking */ 0.02f}};

void driveActuator(const float *command) {
    float counts = MIDDLE + command[0] / METRES_PER_COUNT + 0.5f;
    analogWrite(COMMAND_PIN, (int)constrain(counts, 0.0f, 2 * MIDDLE - 1));
}

void readSensors(float *measured) {
    measured[0] = ((float)analogRead(DISPLACEMENT_PIN) - MIDDLE) * METRES_PER_COUNT;
    measured[1] = ((float)analogRead(FORCE_PIN) - MIDDLE) * NEWTONS_PER_COUNT;
}

uint8_t readInterlocks() {
    uint8_t tripped = 0;
    if (digitalRead(EMERGENCY_STOP_PIN)) tripped |= HL_EMERGENCY_STOP;
    if (digitalRead(GUARD_PIN)) tripped |= HL_GUARD_OPEN;
    if (digitalRead(PRESSURE_PIN)) tripped |= HL_PRESSURE_LOW;
    return tripped;
}

void sendToHost(const uint8_t *bytes, size_t count) {
    // Waiting for a host that has gone would stop the watchdog.
    if (Serial.availableForWrite() >= (int)count) Serial.write(bytes, count);
}

const hl_config CONFIG = {
    "bay 1 actuator\nuncalibrated\nm,N",
    /* channels */ 1, /* extras */ 0, /* emulated */ false, LIMITS,
    /* servo_period */ 250e-6f, /* shortest_period */ 125e-6f, /* stop_time */ 0.02f,
    driveActuator, readSensors, readInterlocks, sendToHost,
};

hl_device device;
uint32_t lastMicros;
float microsOwed;  // keeps the fraction, so that a period of 244.14 us does not drift

void setup() {
    Serial.begin(921600);
    analogReadResolution(BITS);
    analogWriteResolution(BITS);
    pinMode(EMERGENCY_STOP_PIN, INPUT_PULLUP);
    pinMode(GUARD_PIN, INPUT_PULLUP);
    pinMode(PRESSURE_PIN, INPUT_PULLUP);
    while (!hl_start(&device, &CONFIG)) Serial.println("hybridlab: CONFIG is unusable");
    hl_tick(&device, false);  // commands the place where the actuator stands
    pinMode(ENABLE_PIN, OUTPUT);
    digitalWrite(ENABLE_PIN, HIGH);
    lastMicros = micros();
}

void loop() {
    for (int waiting = Serial.available(); waiting > 0; waiting--) {
        uint8_t byte = (uint8_t)Serial.read();
        hl_receive(&device, &byte, 1);
    }
    uint32_t now = micros();
    microsOwed += (float)(now - lastMicros);
    lastMicros = now;
    float period = 1e6f * hl_period(&device);
    if (microsOwed >= period) {
        // Lost time is dropped: a burst of ticks would make the command jump.
        bool overrun = microsOwed >= 2 * period;
        microsOwed = overrun ? 0 : microsOwed - period;
        hl_tick(&device, overrun);
    }
}
