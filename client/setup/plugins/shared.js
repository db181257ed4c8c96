// Written by `stillroom init`, which replaces any edit. `stillroom uninstall` removes it.
import { exec } from "node:child_process";

const COMMAND = @COMMAND@;

// Sends an event to stillroom's hook. Whatever goes wrong, the answer is only empty.
function hook(event) {
  return new Promise((resolve) => {
    const child = exec(COMMAND, { timeout: 3000 }, (_error, output) => resolve(output));
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  })
    .then(JSON.parse)
    .then((answer) => ({
      context: answer.hookSpecificOutput?.additionalContext ?? "",
      notice: answer.systemMessage,
    }))
    .catch(() => ({ context: "" }));
}

