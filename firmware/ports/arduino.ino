// The port for any Arduino core. The program itself is in the C files of this sketch.
#include "id3gen_port.h"

#ifdef USE_TINYUSB
#include <Adafruit_TinyUSB.h> // Adafruit's nRF52 core has no Serial without it.
#endif

#if defined(__AVR__) && defined(TCNT1) && defined(TCCR2B) && defined(TIFR1)
#include "id3gen_avr_measure.h"
#else
#include "id3gen_unmeasured.h"
#endif

uint8_t id3gen_port_read(void)
{
    static unsigned long rested;
    while (Serial.available() <= 0) {
        yield(); // keeps the watchdog of an ESP8266 fed
        if (millis() - rested > 1000u) {
            delay(1); // On an ESP32 with one core, only the idle task can feed it.
            rested = millis();
        }
    }
    return (uint8_t)Serial.read();
}

void id3gen_port_write(uint8_t byte)
{
    Serial.write(byte);
}

void setup()
{
#ifdef ARDUINO_ARCH_ESP32
    Serial.setRxBufferSize(4096); // Over USB, whatever overflows the usual 256 bytes is dropped.
#endif
    Serial.begin(115200);
    id3gen_main();
}

void loop() {}
