// A file of instructions would take the place of the user's `~/.claude/CLAUDE.md`.
const USAGE = @USAGE@;
const FILE_TOOLS = ["read", "edit", "write", "patch", "apply_patch"];

// What both versions of opencode need, for the sessions in one folder.
function memory(cwd) {
  // For each session, how it is to be opened at its next prompt, or null once it has been.
  const sources = new Map();
  const send = async (session_id, hook_event_name, fields) =>
    (await hook({ hook_event_name, session_id, cwd, ...fields })).context;

  return {
    async prompted(session, prompt) {
      const source = sources.has(session) ? sources.get(session) : "startup";
      sources.set(session, null);
      const opening = source ? await send(session, "SessionStart", { source }) : "";
      return opening + (await send(session, "UserPromptSubmit", { prompt }));
    },
    used: async (session, tool, tool_input) =>
      FILE_TOOLS.includes(tool) ? send(session, "PostToolUse", { tool_input }) : "",
    compacted: (session) => void sources.set(session, "compact"),
    stopped: (session) => send(session, "Stop"),
  };
}

export default {
  id: "stillroom",

  // Version 1.
  async server({ directory }) {
    const { prompted, used, compacted, stopped } = memory(directory);
    return {
      "experimental.chat.system.transform": async (_input, { system }) => void system.push(USAGE),
      async "chat.message"({ sessionID }, { message, parts }) {
        const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
        if (typed.length === 0) return;
        const text = await prompted(sessionID, typed.map((part) => part.text).join("\n"));
        // Parts are ordered by id.
        const id = `${parts.at(-1).id}m`;
        if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      },
      async "tool.execute.after"({ sessionID, tool, args }, result) {
        const text = await used(sessionID, tool, args);
        if (text) result.output += `\n\n${text}`;
      },
      async event({ event: { type, properties } }) {
        if (type === "session.compacted") compacted(properties.sessionID);
        if (type === "session.idle") await stopped(properties.sessionID);
      },
    };
  },

  // Version 2. What a prompt brings is kept beside it, and added to it in each request.
  async setup(ctx) {
    if (!ctx.session?.hook) return;
    const { prompted, used, compacted, stopped } = memory(ctx.location.directory);
    await ctx.session.hook("prompt", async (event) => {
      const stillroom = await prompted(event.sessionID, event.prompt.text);
      if (stillroom) event.metadata = { ...event.metadata, stillroom };
    });
    await ctx.session.hook("context", ({ system, messages }) => {
      system.push({ type: "text", text: USAGE });
      for (const { metadata, content } of messages) {
        if (metadata?.stillroom) content.push({ type: "text", text: metadata.stillroom });
      }
    });
    await ctx.tool.hook("execute.after", async (event) => {
      const text = event.status === "completed" && (await used(event.sessionID, event.tool, event.input));
      if (!text) return;
      const { content = [] } = event.result;
      const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
      event.result = { ...event.result, content: [...parts, { type: "text", text }] };
    });
    await ctx.session.hook("compaction", ({ sessionID }) => compacted(sessionID));
    await ctx.session.hook("experimental.idle", async ({ sessionID }) => void (await stopped(sessionID)));
  },
};
