; The hooks that Unicorn calls for every block of code and every received byte. In Python they would
; be a hundred times slower. They are LLVM IR because llvmlite comes with Numba on every system,
; and a C compiler for the host does not.

; State in id3gen/device/unicorn_hooks.py: instructions, next, end, read, write, flash, received.
%State = type { i32, i32, i32, ptr, ptr, ptr, [0 x i8] }

; Count the instructions of a block. Compiled code for a Cortex-M0 has one that is not two bytes
; long: BL, whose first half begins 11110. It can only be the last of a block.
define void @count(ptr %engine, i64 %address, i32 %size, ptr %state) {
  %flash_field = getelementptr %State, ptr %state, i32 0, i32 5
  %flash = load ptr, ptr %flash_field
  %block = getelementptr i8, ptr %flash, i64 %address
  %end = getelementptr i8, ptr %block, i32 %size
  %last_but_one = getelementptr i16, ptr %end, i32 -2
  %half = load i16, ptr %last_but_one
  %prefix = lshr i16 %half, 11
  %looks_like_call = icmp eq i16 %prefix, 30
  %has_room = icmp uge i32 %size, 4
  %is_call = and i1 %looks_like_call, %has_room
  %extra = zext i1 %is_call to i32
  %halves = lshr i32 %size, 1
  %instructions = sub i32 %halves, %extra
  %before = load i32, ptr %state
  %after = add i32 %before, %instructions
  store i32 %after, ptr %state
  ret void
}

; Answer RXDRDY (0x108) and RXD (0x518) while bytes are waiting, and pass the rest to Python.
define i64 @read_uart(ptr %engine, i64 %offset, i32 %size, ptr %state) {
  %next_field = getelementptr %State, ptr %state, i32 0, i32 1
  %end_field = getelementptr %State, ptr %state, i32 0, i32 2
  %next = load i32, ptr %next_field
  %end = load i32, ptr %end_field
  %any = icmp ult i32 %next, %end
  br i1 %any, label %waiting, label %python
waiting:
  switch i64 %offset, label %python [ i64 u0x108, label %ready  i64 u0x518, label %take ]
ready:
  ret i64 1
take:
  %place = getelementptr %State, ptr %state, i32 0, i32 6, i32 %next
  %byte = load i8, ptr %place
  %later = add i32 %next, 1
  store i32 %later, ptr %next_field
  %value = zext i8 %byte to i64
  ret i64 %value
python:
  %read_field = getelementptr %State, ptr %state, i32 0, i32 3
  %read = load ptr, ptr %read_field
  %answer = call i64 %read(i64 %offset)
  ret i64 %answer
}

; Pass a write of TXD (0x51C) to Python. No other register changes what is emulated.
define void @write_uart(ptr %engine, i64 %offset, i32 %size, i64 %value, ptr %state) {
  %is_byte = icmp eq i64 %offset, u0x51C
  br i1 %is_byte, label %python, label %done
python:
  %write_field = getelementptr %State, ptr %state, i32 0, i32 4
  %write = load ptr, ptr %write_field
  call void %write(i64 %value)
  br label %done
done:
  ret void
}
