// Prints "milliseconds,ax,ay,az,gx,gy,gz" in m/s^2 and rad/s, at a steady 25 Hz.
//
// Choose the line for your board, and install the library of that name.
#include <Arduino_BMI270_BMM150.h>  // Nano 33 BLE Rev2 and Sense Rev2
// #include <Arduino_LSM6DS3.h>     // Nano 33 IoT
// #include <Arduino_LSM6DSOX.h>    // Nano RP2040 Connect
// #include <Arduino_LSM9DS1.h>     // the first Nano 33 BLE; also set Z_SIGN to -1

const float Z_SIGN = 1;  // -1 for the LSM9DS1, whose axes are left-handed
const uint32_t PERIOD_MS = 40;
const float MS2_PER_G = 9.80665f;

// The chip samples at about 100 Hz. Printing each period's mean keeps heel strikes from aliasing.
struct Mean {
  float x = 0, y = 0, z = 0;
  int count = 0;

  void add(float newX, float newY, float newZ) {
    x += newX;
    y += newY;
    z += newZ;
    count++;
  }

  void print(float scale) const {
    const float axes[] = {x, y, z * Z_SIGN};
    for (float axis : axes) {
      Serial.print(',');
      Serial.print(axis * scale / count, 3);
    }
  }
};

Mean acceleration, rotation;
uint32_t periodStartMs;

void setup() {
  // It does not wait for the host, so that it also starts from a charger or a hub.
  Serial.begin(115200);
  while (!IMU.begin()) {
    Serial.println("No IMU found: is the right library included?");
    delay(1000);
  }
  periodStartMs = millis();
}

void loop() {
  float x, y, z;
  if (IMU.accelerationAvailable() && IMU.readAcceleration(x, y, z)) acceleration.add(x, y, z);
  if (IMU.gyroscopeAvailable() && IMU.readGyroscope(x, y, z)) rotation.add(x, y, z);

  // Unsigned, so it holds when millis() wraps after 49 days.
  const uint32_t elapsedMs = millis() - periodStartMs;
  if (elapsedMs < PERIOD_MS) return;
  // Whole periods, so the rate cannot drift, and a stall leaves a gap instead of a burst.
  periodStartMs += elapsedMs - elapsedMs % PERIOD_MS;

  if (acceleration.count && rotation.count) {
    Serial.print(periodStartMs);
    acceleration.print(MS2_PER_G);
    rotation.print(DEG_TO_RAD);
    Serial.println();
  }
  acceleration = rotation = Mean();
}
