// A worker on Azure Container Apps. It compiles in CI, and has never been deployed.
// The registry and the key vault must exist in this resource group, and the vault must use Azure RBAC.

@description('The name of the app. Its identity, environment and log workspace are named after it.')
param name string = 'mlvchain'
param location string = resourceGroup().location

param registryName string
@description('The image in that registry, such as mlvchain:1a2b3c4.')
param image string

@description('Such as my-namespace.a1b2c.tmprl.cloud:7233, or your own server.')
param temporalAddress string
param temporalNamespace string
@description('A subnet that is delegated to Microsoft.App/environments, if Temporal or Fabric is on a private network.')
param subnetId string = ''

param keyVaultName string
@description('By setting, the name of its secret in the vault. Temporal Cloud needs TEMPORAL_API_KEY. The URLs of alerts and of the heartbeat belong here too.')
param vaultSettings object = {}
@description('Settings that are not secret, such as MLVCHAIN_TARGET.')
param settings object = {}

@description('The client id of an Entra app registration, whose users may see the status page. Without it, the page is not exposed.')
param signInClientId string = ''
@description('The name of that registration\'s client secret in the vault.')
param signInSecretName string = 'mlvchain-sign-in'
@description('Azure adds the sign-in only after the app, so turn this on in a second deployment.')
param exposePage bool = false

@minValue(1)
param replicas int = 1

var port = 8234
var hasSignIn = !empty(signInClientId)
var isExposed = hasSignIn && exposePage
var acrPull = '7f951dda-4ed3-4680-a7ca-43fe172d538d'
var keyVaultSecretsUser = '4633458b-17de-408a-b874-0445c86b69e6'

resource registry 'Microsoft.ContainerRegistry/registries@2023-07-01' existing = {
  name: registryName
}

resource vault 'Microsoft.KeyVault/vaults@2023-07-01' existing = {
  name: keyVaultName
}

resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: name
  location: location
}

resource mayPull 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(registry.id, identity.id, acrPull)
  scope: registry
  properties: {
    principalId: identity.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', acrPull)
  }
}

resource mayReadSecrets 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(vault.id, identity.id, keyVaultSecretsUser)
  scope: vault
  properties: {
    principalId: identity.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', keyVaultSecretsUser)
  }
}

resource logs 'Microsoft.OperationalInsights/workspaces@2023-09-01' = {
  name: name
  location: location
  properties: { sku: { name: 'PerGB2018' } }
}

resource appEnvironment 'Microsoft.App/managedEnvironments@2024-03-01' = {
  name: name
  location: location
  properties: {
    appLogsConfiguration: {
      destination: 'log-analytics'
      logAnalyticsConfiguration: { customerId: logs.properties.customerId, sharedKey: logs.listKeys().primarySharedKey }
    }
    vnetConfiguration: empty(subnetId) ? null : { infrastructureSubnetId: subnetId }
    workloadProfiles: [{ name: 'Consumption', workloadProfileType: 'Consumption' }]
  }
}

var pageUrl = 'https://${name}.${appEnvironment.properties.defaultDomain}'
var plainSettings = union(
  {
    AZURE_TOKEN_CREDENTIALS: 'ManagedIdentityCredential'
    AZURE_CLIENT_ID: identity.properties.clientId
    TEMPORAL_ADDRESS: temporalAddress
    TEMPORAL_NAMESPACE: temporalNamespace
    MLVCHAIN_STATUS_HOST: '0.0.0.0'
    MLVCHAIN_STATUS_PORT: port
    MLVCHAIN_STATUS_URL: isExposed ? pageUrl : ''
  },
  settings
)
var secretNames = union(map(items(vaultSettings), setting => setting.value), hasSignIn ? [signInSecretName] : [])
var healthz = { path: '/healthz', port: port }

resource app 'Microsoft.App/containerApps@2024-03-01' = {
  name: name
  location: location
  identity: { type: 'UserAssigned', userAssignedIdentities: { '${identity.id}': {} } }
  dependsOn: [mayPull, mayReadSecrets]
  properties: {
    environmentId: appEnvironment.id
    workloadProfileName: 'Consumption'
    configuration: {
      activeRevisionsMode: 'Single'
      ingress: hasSignIn ? { external: isExposed, targetPort: port, allowInsecure: false } : null
      registries: [{ server: registry.properties.loginServer, identity: identity.id }]
      secrets: [
        for secret in secretNames: {
          name: toLower(secret)
          keyVaultUrl: '${vault.properties.vaultUri}secrets/${secret}'
          identity: identity.id
        }
      ]
    }
    template: {
      // A worker takes up to 45 s to finish its calls, and the default is 30.
      terminationGracePeriodSeconds: 60
      // It gets no requests, so nothing would wake it from zero.
      scale: { minReplicas: replicas, maxReplicas: replicas }
      containers: [
        {
          name: 'worker'
          image: '${registry.properties.loginServer}/${image}'
          resources: { cpu: 1, memory: '2Gi' }
          env: concat(
            map(items(plainSettings), setting => { name: setting.key, value: string(setting.value) }),
            map(items(vaultSettings), setting => { name: setting.key, secretRef: toLower(setting.value) })
          )
          probes: [
            // The old revision keeps working until the new one is healthy.
            { type: 'Startup', httpGet: healthz, periodSeconds: 30, timeoutSeconds: 25, failureThreshold: 10 }
            // A short outage of Temporal is no reason to restart.
            { type: 'Liveness', httpGet: healthz, periodSeconds: 60, timeoutSeconds: 30, failureThreshold: 10 }
          ]
        }
      ]
    }
  }
}

resource signIn 'Microsoft.App/containerApps/authConfigs@2024-03-01' = if (hasSignIn) {
  parent: app
  name: 'current'
  properties: {
    platform: { enabled: true }
    globalValidation: { unauthenticatedClientAction: 'RedirectToLoginPage', redirectToProvider: 'azureactivedirectory' }
    identityProviders: {
      azureActiveDirectory: {
        registration: {
          clientId: signInClientId
          clientSecretSettingName: toLower(signInSecretName)
          openIdIssuer: '${environment().authentication.loginEndpoint}${tenant().tenantId}/v2.0'
        }
      }
    }
  }
}

@description('Give this identity the Contributor role in each Fabric workspace that it refreshes.')
output principalId string = identity.properties.principalId
@description('Add this to the app registration as a redirect URI.')
output redirectUri string = hasSignIn ? '${pageUrl}/.auth/login/aad/callback' : ''
