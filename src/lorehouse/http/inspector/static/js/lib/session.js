// Who is looking, and through which workspace.

import { run } from "./api.js";

export const READ = "memory.read";
export const WRITE = "memory.write";
export const AUDIT = "audit.read";
export const MANAGE = "access.manage";

export class Session {
  /** `chosen` is the owner's workspace. With none, the owner sees them all.
   * `ahead(session)` may begin a read of memories while the rest is found out. */
  static async open(chosen, ahead) {
    const session = new Session();
    session.chosen = chosen;
    const [me, { actions }] = await Promise.all([
      session.run("whoami"),
      session.run("permissions"),
    ]);
    Object.assign(session, { me, actions, owner: actions.includes("store.own") });
    session.all = session.owner && !chosen;
    const begun = session.may(READ) && ahead(session);
    [session.marks] = await Promise.all([
      session.may(READ) && session.read("changes"),
      session.survey(),
    ]);
    // A write may have fallen between that read and its mark, so the first poll reads again.
    if (begun) delete session.marks.memories;
    return session;
  }

  async survey() {
    const manages = this.may(MANAGE);
    [this.workspaces, this.own, this.managed] = await Promise.all([
      manages ? this.run("workspaces") : [this.me],
      this.may(READ) ? this.run("namespaces") : [],
      manages ? this.run("namespaces", { all: true }) : [],
    ]);
    this.known = new Map([...this.managed, ...this.own].map((one) => [one.name, one]));
  }

  may(action) {
    return this.actions.includes(action);
  }

  run(operation, body) {
    return run(operation, body, this.chosen);
  }

  /** A read that spans every workspace, when that is what the owner is looking at. */
  read(operation, body) {
    return this.run(operation, { ...body, all: this.all });
  }

  /** A write. Looking at all workspaces, the owner makes it as the namespace's lead. */
  write(namespace, operation, body) {
    const workspace = this.all ? this.known.get(namespace)?.lead : this.chosen;
    return run(operation, { ...body, scope: namespace }, workspace);
  }

  get readable() {
    return this.all ? this.managed : this.own;
  }

  get writable() {
    return this.readable.filter((one) => (this.all ? one.scope !== "CUSTOM" : one.writable));
  }

  nameOf(id) {
    return this.workspaces.find((one) => one.id === id)?.name ?? id;
  }

  /** A namespace by its lead's name, since ids are seldom readable. */
  label(name) {
    const one = this.known.get(name);
    return one && one.scope !== "CUSTOM" ? `${name.split(":")[0]}:${one.lead_name}` : name;
  }
}
