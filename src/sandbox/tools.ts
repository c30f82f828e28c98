/** The programs that make a sandbox on this host. Plain data, since it travels to the supervisor. */
export interface SandboxTools {
  bwrap: string;
  /** Gives a job a network of its own. Without it the way out is the supervisor's HTTP proxy. */
  slirp?: {
    slirp4netns: string;
    unshare: string;
    /** Closes addresses in that network. */
    ip: string;
  };
}
