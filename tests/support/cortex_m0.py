"""Builds an exported header for a Cortex-M0, and runs it in the unicorn emulator. The benchmarks use it too."""

import struct
import subprocess
from pathlib import Path

import numpy as np

GCC = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb", "-Os", "-std=c99", "-Wall", "-Wextra", "-Werror"]
LINK = [
    "-ffunction-sections",
    "-fdata-sections",
    "-nostartfiles",
    "-Wl,--gc-sections,-e,answer,-Ttext=0x1000",
]
CODE, RAM, SIZE, RETURN = 0x1000, 0x2000_0000, 0x10_0000, 0x100


class Firmware:
    """A program that holds `model_predict` and the library routines that it needs, and nothing else."""

    def __init__(self, header, folder):
        self.is_regression = "model_CLASSES" not in header
        self.feature_type = np.int16 if "model_predict(const int16_t" in header else np.float32
        feature = "int16_t" if self.feature_type is np.int16 else "float"
        if "void model_predict" in header:
            caller = f"void answer(const {feature} *x, float *y) {{ model_predict(x, y); }}"
        else:
            result = "float" if self.is_regression else "int"
            caller = f"{result} answer(const {feature} *x) {{ return model_predict(x); }}"
        source, linked, image = (Path(folder) / name for name in ("model.c", "model.elf", "model.bin"))
        source.write_text(f"{header}\n{caller}\n", "utf-8")
        subprocess.run([*GCC, *LINK, source, "-o", linked], check=True)
        subprocess.run(["arm-none-eabi-objcopy", "-O", "binary", linked, image], check=True)
        self.image = image.read_bytes()
        """All that goes into flash: code, constants and padding."""
        (self.entry,) = struct.unpack_from("<I", linked.read_bytes(), 24)

    def run(self, features):
        """Return each row's answer, and the mean number of instructions. The model must have one output."""
        import unicorn
        from unicorn import arm_const as arm

        chip = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        chip.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
        for start in (0, RAM):
            chip.mem_map(start, SIZE)
        chip.mem_write(CODE, self.image)

        def answer(row):
            chip.mem_write(RAM, row.tobytes())
            for register, value in (
                ("R0", RAM),
                ("R1", RAM + SIZE // 2),
                ("SP", RAM + SIZE),
                ("LR", RETURN | 1),
            ):
                chip.reg_write(getattr(arm, f"UC_ARM_REG_{register}"), value)
            chip.emu_start(self.entry | 1, RETURN)
            return chip.reg_read(arm.UC_ARM_REG_R0)

        if self.feature_type is np.int16:
            features = np.nan_to_num(features, nan=-32768)
        with np.errstate(over="ignore"):
            rows = np.ascontiguousarray(features, self.feature_type)
        answers, executed = np.array([answer(row) for row in rows], np.uint32), []
        chip.hook_add(unicorn.UC_HOOK_CODE, lambda *_: executed.append(None))
        chip.ctl_flush_tb()  # Code that was translated before the hook would not call it.
        totals = [0]
        for row in rows[:10]:  # Counting is slow.
            answer(row)
            totals.append(len(executed))
        self.most_instructions = int(np.diff(totals).max())
        return answers.view(np.float32 if self.is_regression else np.int32), len(executed) / len(rows[:10])
