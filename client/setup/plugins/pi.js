const FILE_TOOLS = ["read", "edit", "write"];

export default function (pi) {
  // How the session has started, until its next prompt. pi takes context only with a prompt.
  let source;

  const send = (ctx, hook_event_name, fields) =>
    hook({
      hook_event_name,
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      ...fields,
    });

  pi.on("session_start", (_event, ctx) => {
    const goesOn = ctx.sessionManager.getBranch().some((entry) => entry.type === "message");
    source = goesOn ? "resume" : "startup";
  });
  pi.on("session_compact", () => void (source = "compact"));

  pi.on("before_agent_start", async ({ prompt }, ctx) => {
    const opening = source ? await send(ctx, "SessionStart", { source }) : { context: "" };
    source = undefined;
    if (opening.notice && ctx.hasUI) ctx.ui.notify(opening.notice, "info");
    const content = opening.context + (await send(ctx, "UserPromptSubmit", { prompt })).context;
    if (content) return { message: { customType: "stillroom", content, display: false } };
  });

  pi.on("tool_result", async ({ toolName, input, content, isError, structuredContent }, ctx) => {
    if (isError || !FILE_TOOLS.includes(toolName)) return;
    const { context } = await send(ctx, "PostToolUse", { tool_input: { path: input.path } });
    if (context) return { content: [...content, { type: "text", text: context }], structuredContent };
  });

  pi.on("agent_end", async (_event, ctx) => void (await send(ctx, "Stop")));
  pi.on("session_shutdown", async ({ reason }, ctx) => {
    if (reason !== "reload") await send(ctx, "SessionEnd");
  });
}
