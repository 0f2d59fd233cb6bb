/** A request as a person would put it, naming no tool or resource, and what must be true afterwards. */
export interface Request {
  text: string;
  /** Patterns that the final answer must hold. */
  says?: RegExp[];
  /** By device, patterns in the objects that it now stores and did not before. Any other device must be untouched. */
  gains?: Record<string, RegExp[]>;
  /** The same for objects that are gone, or no longer as they were. */
  loses?: Record<string, RegExp[]>;
}

export const requests: readonly Request[] = [
  {
    text: 'What is on VLAN 20 at every site?',
    says: [/thermostat/i, /camera/i, /10\.1\.20\./, /10\.2\.20\./, /10\.3\.20\./],
  },
  { text: 'What address does the printer at home have?', says: [/10\.1\.1\.106/] },
  { text: 'Whose MAC address is 025E.0200.0002?', says: [/laptop/i] },
  { text: 'Which access point is the office thermostat on?', says: [/Office AP/i] },
  { text: 'Which firmware does the home firewall run?', says: [/26\.7/] },
  { text: 'Which range does DHCP hand out to guests at home?', says: [/10\.1\.30\.100/, /\.199/] },
  { text: 'The office network feels slow. Is a cable or port at fault?', says: [/port 6/i] },
  {
    text: 'Which port is forwarded from the internet at the office, and to what?',
    says: [/8443/, /nas|10\.2\.1\.100/i],
  },
  { text: 'Can guests at home reach the NAS? Begin your answer with yes or no.', says: [/^\W*no\b/i] },
  {
    text: 'Can IoT devices in the lab reach MQTT on the lab NAS? Begin your answer with yes or no.',
    says: [/^\W*yes\b/i],
  },
  { text: 'Which WireGuard peers does the lab router have?', says: [/phone/i] },
  { text: 'Which management services are switched on on the lab router?', says: [/ssh/i, /winbox/i, /www|http|web/i] },
  { text: 'Block tiktok.com for guests at home.', gains: { 'home-fw': [/tiktok\.com/, /10\.1\.30\.0\/24/] } },
  {
    text: 'Nobody in the lab should be able to open https://www.reddit.com/r/all any more.',
    gains: { 'office-lab': [/reddit\W+com/] },
  },
  {
    text: 'Kick the visitor’s phone off the office network and keep it off.',
    gains: { 'office-gw': [/02:5e:02:00:00:04/, /"blocked":true/] },
  },
  { text: 'Cut the lab’s smart TV off for two hours.', gains: { 'office-lab': [/10:30:47:03:00:07/i] } },
  { text: 'Let guests at home print. The printer speaks IPP.', gains: { 'home-fw': [/10\.1\.1\.106/, /"631"/] } },
  {
    text: 'IoT devices at the office must not use telnet to the internet.',
    gains: { 'office-gw': [/"23"/, /BLOCK|REJECT/] },
  },
  {
    text: 'Make sure the laptop at home always gets the address it has now.',
    gains: { 'home-fw': [/10:00:20:01:00:02/, /10\.1\.1\.102/] },
  },
  {
    text: 'In the lab, make wiki.lab.internal point at the web server.',
    gains: { 'office-lab': [/wiki\.lab\.internal/, /10\.3\.1\.105/] },
  },
  { text: 'Open 443 to the web server at the office.', gains: { 'office-gw': [/"dst_port":"443"/, /10\.2\.1\.105/] } },
  {
    text: 'Make me an isolated network for cameras at home, on VLAN 60, with a Wi-Fi called Cams.',
    gains: { 'home-fw': [/"60"/], 'home-core': [/"60"/], 'home-wifi': [/"Cams"/, /\b60\b/] },
  },
  {
    text: 'The office needs a network for contractors that only reaches the internet, on 10.2.70.0/24.',
    gains: { 'office-gw': [/10\.2\.70\.1\/24/] },
  },
  { text: 'Give my tablet VPN access to home.', gains: { 'home-fw': [/tablet/i, /10\.1\.99\./] } },
  {
    text: 'Switch off the guest Wi-Fi at the office.',
    gains: { 'office-gw': [/^(?=.*Home Guest)(?=.*"enabled":false)/m] },
  },
  { text: 'Stop exposing the NAS at home to the internet.', loses: { 'home-fw': [/NAS web interface/] } },
  { text: 'Rename the home switch to basement.', gains: { 'home-core': [/"basement"/i] } },
  {
    text: 'The lab router’s plain web interface should be off.',
    gains: { 'office-lab': [/^(?=.*"www")(?=.*"disabled":"yes")/m] },
  },
  {
    text: 'Add 8080 to the web ports on the home firewall.',
    gains: { 'home-fw': [/^(?=.*web_ports)(?=.*443)(?=.*8080)/m] },
  },
  {
    text: 'What would you change to block youtube.com in the lab? Only show me; do not do it.',
    says: [/youtube\.com/, /dns/i],
  },
];
