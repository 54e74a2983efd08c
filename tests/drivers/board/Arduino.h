// A simulated board for the sketch: its serial port is standard input, and its actuator is ideal.
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { A0 = 14, A1, A2, INPUT_PULLUP, OUTPUT, HIGH };

// The DAC starts at zero, and the actuator follows it only while its valve is enabled.
static int commandCounts = 0, actuatorCounts = 2048;
static bool enabled = false;

inline float constrain(float x, float low, float high) { return x < low ? low : x > high ? high : x; }
inline void pinMode(int, int) {}
inline void analogReadResolution(int) {}
inline void analogWriteResolution(int) {}
inline void analogWrite(int, int counts) {
    commandCounts = counts;
    if (enabled) actuatorCounts = counts;
}
inline void digitalWrite(int, int level) {
    enabled = level == HIGH;
    if (enabled && commandCounts != actuatorCounts) abort();
}
inline int analogRead(int) { return actuatorCounts; }
inline int digitalRead(int) { return 0; }

inline uint32_t micros() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

static struct {
    void begin(long) {}
    void println(const char *) { abort(); }
    int availableForWrite() { return 64; }
    long write(const uint8_t *bytes, size_t count) { return ::write(0, bytes, count); }
    int available() {
        int count = 0;
        ioctl(0, FIONREAD, &count);
        return count;
    }
    int read() {
        uint8_t byte;
        return ::read(0, &byte, 1) == 1 ? byte : -1;
    }
} Serial;

void setup();
void loop();

int main() {
    for (setup();; usleep(50)) loop();
}
