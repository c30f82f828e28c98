import { PublishRefused } from './refusal';

export interface GitHubRepo {
  owner: string;
  repo: string;
  apiUrl: string;
  /** The address at which git may use the token. Absent for ssh, and where the token would travel unencrypted. */
  httpUrl?: string;
}

const PUBLIC_API = 'https://api.github.com';
const PUBLIC_HOST = /^(www\.|ssh\.)?github\.com$/;

function parseRemote(url: string): URL | undefined {
  const scpStyle = /^([^/:]+):(?!\/\/)\/?(.*)$/.exec(url);
  const spelledOut = scpStyle ? `ssh://${scpStyle[1]}/${scpStyle[2]}` : url;
  return URL.canParse(spelledOut) ? new URL(spelledOut) : undefined;
}

/** Which GitHub repo a remote is, judged by the URL as written. Undefined for any other remote. */
export function gitHubRepo(url: string, apiUrl?: string): GitHubRepo | undefined {
  const remote = parseRemote(url);
  const [, owner, repo] = /^\/([\w.-]+)\/([\w.-]+?)(?:\.git)?\/*$/.exec(remote?.pathname ?? '') ?? [];
  if (!remote?.hostname || !owner || !repo) return undefined;

  if (apiUrl && !(/^https?:\/\//i.test(apiUrl) && URL.canParse(apiUrl))) {
    throw new PublishRefused('GITHUB_API_URL is not a URL. It should look like https://github.example.com/api/v3.');
  }
  const api = new URL(apiUrl || PUBLIC_API);
  const isPublic = PUBLIC_HOST.test(remote.hostname.toLowerCase());
  const host = isPublic ? 'github.com' : remote.hostname.toLowerCase();
  if (api.hostname !== host && api.hostname !== `api.${host}`) {
    if (!isPublic) return undefined;
    throw new PublishRefused(
      `${owner}/${repo} is on github.com, but GITHUB_API_URL says that the token is for ${api.hostname}, ` +
        'and a token is never sent to another host. Unset GITHUB_API_URL to publish to github.com.',
    );
  }

  const found = { owner, repo, apiUrl: `${api.origin}${api.pathname}`.replace(/\/+$/, '') };
  if (!/^https?:$/.test(remote.protocol)) return found;
  if (isPublic) return { ...found, httpUrl: `https://github.com${remote.pathname}` };
  const downgrades = remote.protocol === 'http:' && api.protocol === 'https:';
  return downgrades ? found : { ...found, httpUrl: `${remote.origin}${remote.pathname}` };
}
