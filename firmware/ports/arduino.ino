// The port for any Arduino core. The program itself is in the C files of this sketch.
#include "port.h"

#if defined(__AVR__) && defined(TCNT1) && defined(TCCR2B) && defined(TIFR1)
#include "avr_measure.h"
#else
#include "unmeasured.h"
#endif

uint8_t port_read(void)
{
    while (Serial.available() <= 0) {
        yield(); // keeps the watchdog of an ESP8266 fed
    }
    return (uint8_t)Serial.read();
}

void port_write(uint8_t byte)
{
    Serial.write(byte);
}

void setup()
{
    Serial.begin(115200);
    firmware_main();
}

void loop() {}
