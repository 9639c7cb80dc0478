// Just enough of an Arduino to run the sketch on a PC. The IMU gives the rows of standard input at 100 Hz,
// in g and deg/s, and printing takes time. millis() wraps two seconds after the start.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

const double DEG_TO_RAD = 0.017453292519943295;
uint64_t nowUs = 0;
uint32_t millis() { return (nowUs += 50) / 1000 - 2000; }
void delay(int ms) { nowUs += 1000 * ms; }

struct {
  void begin(int) {}
  void print(char letter) { nowUs += 87 * printf("%c", letter); }
  void print(uint32_t number) { nowUs += 87 * printf("%u", number); }
  void print(double number, int digits) { nowUs += 87 * printf("%.*f", digits, number); }
  void println(const char* text = "") { nowUs += 87 * printf("%s\r\n", text); }
} Serial;

struct {
  float row[6];
  uint64_t dueUs = 0;
  bool freshRotation = false;

  int begin() { return 1; }
  int accelerationAvailable() { return nowUs >= dueUs; }
  int gyroscopeAvailable() { return freshRotation; }
  int readAcceleration(float& x, float& y, float& z) {
    for (float& value : row)
      if (scanf("%f", &value) != 1) exit(0);
    dueUs += 10000;
    x = row[0], y = row[1], z = row[2];
    return freshRotation = true;
  }
  int readGyroscope(float& x, float& y, float& z) {
    x = row[3], y = row[4], z = row[5];
    freshRotation = false;
    return 1;
  }
} IMU;

void setup();
void loop();
int main() {
  for (setup();;) loop();
}
