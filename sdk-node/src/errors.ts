/** A failure with one of the protocol's codes. Its message is shown to the caller. */
export class ReachError extends Error {
  /** `output` is what had been done when it failed. */
  constructor(readonly code: string, message: string, readonly output?: unknown) {
    super(message);
  }
}

/** A handler throws this to have the task handed to the router's next candidate. */
export class NotMine extends ReachError {
  constructor(message = "This is another agent's work.") {
    super("NOT_MINE", message);
  }
}
